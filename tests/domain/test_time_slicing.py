import threading
from concurrent.futures import ThreadPoolExecutor, wait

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


def test_a_model_leaves_the_core_to_python_that_waits():
    slicer, has_entered, may_leave = TimeSlicer(LONG), threading.Event(), threading.Event()

    def python():
        with time_sliced(slicer):
            has_entered.set()
            may_leave.wait(10)

    def model(each):
        has_entered.wait(10)
        may_leave.set()
        return thread_of(each)

    with ThreadPoolExecutor() as threads, time_sliced(slicer):
        other = threads.submit(python)
        assert not wait([other], 0.2).done
        [thread] = map_model_runs(model, ["a"])
    assert thread.name.startswith("inference")


def test_a_tenant_runs_its_own_inputs_in_order_while_a_flood_fills_the_models_threads():
    flood_ends, started = threading.Event(), threading.Semaphore(0)

    def hang(_):
        started.release()
        flood_ends.wait(LONG)

    def quiet():
        with time_sliced(TimeSlicer(LONG)):
            return map_model_runs(str.upper, ["a", "b", "c"])

    with ThreadPoolExecutor() as threads:
        try:
            threads.submit(map_model_runs, hang, range(20))
            assert all(started.acquire(timeout=10) for _ in range(max(usable_cores(), 2)))
            assert threads.submit(quiet).result(10) == ["A", "B", "C"]
        finally:
            flood_ends.set()


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_models_error_reaches_the_caller_and_frees_the_core(failing):
    with time_sliced(TimeSlicer(LONG)):
        with pytest.raises(ZeroDivisionError):
            map_model_runs(lambda each: 1 / (each - failing), [0, 1, 2])
        assert map_model_runs(thread_of, ["a"]) == [threading.current_thread()]
