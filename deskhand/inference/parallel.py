"""Spreads work over the processor's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakKeyDictionary

from threadpoolctl import ThreadpoolController

from deskhand.domain.util.time_slicing import TimeSlicer, slice_released, time_sliced

_MAX_CORES = 8
# With a few more items under way than cores, neither Python nor the models run out of work.
_EXTRA_THREADS = 4
_blas_lock = threading.Lock()
_model_threads: WeakKeyDictionary[TimeSlicer, ThreadPoolExecutor] = WeakKeyDictionary()

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), _MAX_CORES)
    return min(os.cpu_count() or 1, _MAX_CORES)


def use_one_blas_thread() -> None:
    """More threads gain little here, stall on a busy machine, and change a model's last digits.

    The limit is the whole process's, and changing it is not safe while another thread is inside
    BLAS. So it is set before any threads start, and is never put back. Training sets it again only
    for SciPy's own BLAS, which is loaded late and which serving does not use.
    """
    with _blas_lock:
        for library in ThreadpoolController().select(user_api="blas").lib_controllers:
            if library.num_threads != 1:
                library.set_num_threads(1)


def parallel_map(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """In the order given. When it raises, no item is still being worked on.

    A model releases the interpreter's lock while it runs, so one item's Python goes on during
    another's inference.
    """
    if len(items) < 2:
        return [work(item) for item in items]
    with slice_released() as slicer:

        def sliced(item: _Item) -> _Result:
            with time_sliced(slicer):
                return work(item)

        count = usable_cores() + (_EXTRA_THREADS if slicer else 0)
        with ThreadPoolExecutor(count, thread_name_prefix="batch") as threads:
            return list(threads.map(sliced, items))


def map_model_runs(run: Callable[[_Item], _Result], inputs: Sequence[_Item]) -> list[_Result]:
    """In the order given. A tenant's model threads leave a core to Python, which is the bottleneck.

    While none of the tenant's Python needs that core, the caller runs its own inputs there.
    """
    with slice_released() as current:
        slicer = current or TimeSlicer()
        if len(inputs) == 1:
            with slicer.borrow_core() as has_core:
                if has_core:
                    return [run(inputs[0])]
        return _run_on_model_threads(run, inputs, slicer)


def _run_on_model_threads(
    run: Callable[[_Item], _Result], inputs: Sequence[_Item], slicer: TimeSlicer
) -> list[_Result]:
    """The threads start with the first input. Whenever the caller has a core, it runs the last."""
    threads = _model_threads_of(slicer)
    queued = deque((at, threads.submit(run, each)) for at, each in enumerate(inputs))
    results: dict[int, _Result] = {}
    try:
        while queued:
            with slicer.borrow_core() as has_core:
                if has_core and queued[-1][1].cancel():
                    at, _ = queued.pop()
                    results[at] = run(inputs[at])
                    continue
            at, future = queued.popleft()
            results[at] = future.result()
    finally:
        for _, future in queued:
            future.cancel()
    return [results[at] for at in range(len(inputs))]


def _model_threads_of(slicer: TimeSlicer) -> ThreadPoolExecutor:
    """Each tenant has its own, so that none queues behind a flood. They end with the slicer."""
    if threads := _model_threads.get(slicer):
        return threads
    threads = ThreadPoolExecutor(max(usable_cores() - 1, 1), thread_name_prefix="inference")
    return _model_threads.setdefault(slicer, threads)
