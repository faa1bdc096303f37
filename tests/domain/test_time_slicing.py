import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from deskhand.domain.util.time_slicing import TimeSlicer, slice_released, time_sliced
from deskhand.inference.parallel import parallel_map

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
