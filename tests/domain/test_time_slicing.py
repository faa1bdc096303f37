import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pytest

from deskhand.domain.util.time_slicing import TimeSlicer, slice_released, time_sliced
from deskhand.inference.parallel import map_model_runs, parallel_map, usable_cores

LONG = 60


def enter(slicer):
    with time_sliced(slicer):
        return "entered"


def test_another_thread_runs_only_while_this_one_waits():
    slicer = TimeSlicer(LONG)
    with ThreadPoolExecutor() as threads, time_sliced(slicer):
        other = threads.submit(enter, slicer)
        assert not wait([other], 0.05).done
        assert threads.submit(enter, TimeSlicer(LONG)).result(10) == "entered"
        with slice_released(), slice_released():
            assert other.result(10) == "entered"


def test_a_thread_that_blocks_loses_its_slice_and_cannot_end_the_next_ones():
    slicer = TimeSlicer(0.01)
    with ThreadPoolExecutor() as threads:
        with time_sliced(slicer):
            slicer._seconds = LONG
            (holder := ThreadPoolExecutor(1)).submit(slicer.acquire).result(10)
        third = threads.submit(enter, slicer)
        assert not wait([third], 0.05).done
        holder.submit(slicer.release)
        assert third.result(10) == "entered"


def test_an_error_ends_the_slice():
    slicer = TimeSlicer(LONG)
    with pytest.raises(KeyError), time_sliced(slicer), slice_released():
        raise KeyError
    assert ThreadPoolExecutor().submit(enter, slicer).result(10) == "entered"


def test_the_items_of_a_batch_share_its_slices_and_wait_together():
    both_waiting, running = threading.Barrier(2, timeout=10), []

    def work(item):
        with slice_released():
            both_waiting.wait()
        running.append(item)
        threading.Event().wait(0.02)
        return [running.pop() for _ in running[:]]

    with time_sliced(TimeSlicer(LONG)):
        assert parallel_map(work, ["a", "b"]) == [["a"], ["b"]]


def thread_of(_):
    return threading.current_thread()


def test_a_model_runs_on_the_callers_thread_while_no_python_waits():
    with time_sliced(TimeSlicer(LONG)):
        assert map_model_runs(thread_of, ["a"]) == [threading.current_thread()]


@contextmanager
def python_waiting(slicer):
    """Another thread takes the slice as soon as it is released, and keeps it until told."""
    may_leave = threading.Event()

    def python():
        with time_sliced(slicer):
            may_leave.wait(LONG)

    with ThreadPoolExecutor() as threads, time_sliced(slicer):
        other = threads.submit(python)
        while not slicer._waiting:
            wait([other], 0.001)
        yield lambda: (may_leave.set(), other.result(10))


def test_a_model_leaves_the_core_to_python_that_waits():
    with python_waiting(TimeSlicer(LONG)) as finish_python:
        [thread] = map_model_runs(lambda each: finish_python() and thread_of(each), ["a"])
    assert thread.name.startswith("inference")


def test_the_caller_takes_inputs_back_once_python_has_finished():
    caller, has_helped = threading.current_thread(), threading.Event()

    def model(number):
        if number == 0:
            finish_python()
        elif threading.current_thread() is caller:
            has_helped.set()
        else:
            assert has_helped.wait(10)
        return number

    with python_waiting(TimeSlicer(LONG)) as finish_python:
        assert map_model_runs(model, range(20)) == list(range(20))
    assert has_helped.is_set()


def test_a_busy_tenants_inputs_do_not_queue_behind_a_flood():
    flood_ends, started = threading.Event(), threading.Semaphore(0)

    def flood():
        with time_sliced(TimeSlicer(LONG)):
            map_model_runs(lambda _: (started.release(), flood_ends.wait(LONG)), range(20))

    def quiet():
        with python_waiting(TimeSlicer(LONG)) as finish_python:
            return map_model_runs(lambda each: finish_python() and each.upper(), ["a"])

    with ThreadPoolExecutor() as threads:
        try:
            threads.submit(flood)
            assert all(started.acquire(timeout=10) for _ in range(max(usable_cores(), 2)))
            assert threads.submit(quiet).result(10) == ["A"]
        finally:
            flood_ends.set()


def test_a_tenants_model_threads_end_with_its_slicer():
    with python_waiting(TimeSlicer(LONG)) as finish_python:
        [thread] = map_model_runs(lambda each: finish_python() and thread_of(each), ["a"])
    thread.join(10)
    assert not thread.is_alive()


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_models_error_reaches_the_caller_and_frees_the_core(failing):
    with time_sliced(TimeSlicer(LONG)):
        with pytest.raises(ZeroDivisionError):
            map_model_runs(lambda each: 1 / (each - failing), [0, 1, 2])
        assert map_model_runs(thread_of, ["a"]) == [threading.current_thread()]
