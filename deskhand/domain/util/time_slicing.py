"""Runs a tenant's threads one at a time, each until it waits for a model or a server.

The interpreter runs one thread at a time anyway, but it switches at every numpy call, hundreds of
times a ticket. Each switch wakes another core, whose caches are cold.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A slice is no lock and guards nothing. A thread that trains a model, or waits without saying so,
# shares the interpreter again after this long.
_SLICE_SECONDS = 0.25


class TimeSlicer:
    def __init__(self, seconds: float = _SLICE_SECONDS) -> None:
        self._seconds, self._ends_at = seconds, 0.0
        self._released = threading.Condition(threading.Lock())
        self._holder: int | None = None
        self._waiting, self._core_lent = 0, threading.Lock()

    def acquire(self) -> None:
        with self._released:
            self._waiting += 1
            while (left := self._ends_at - time.monotonic()) > 0:
                self._released.wait(left)
            self._waiting -= 1
            self._holder, self._ends_at = threading.get_ident(), time.monotonic() + self._seconds

    def release(self) -> None:
        with self._released:
            if self._holder == threading.get_ident():
                self._holder, self._ends_at = None, 0.0
                self._released.notify()

    @contextmanager
    def borrow_core(self) -> Iterator[bool]:
        """Whether the block may have the core that the slices run on, since nobody wants it."""
        with self._released:
            is_idle = self._holder is None and not self._waiting
        is_lent = is_idle and self._core_lent.acquire(blocking=False)
        try:
            yield is_lent
        finally:
            if is_lent:
                self._core_lent.release()


_current: ContextVar[TimeSlicer | None] = ContextVar("time_slicer", default=None)


@contextmanager
def time_sliced(slicer: TimeSlicer | None) -> Iterator[None]:
    """The block alternates with the others that have this slicer. With None, it runs freely."""
    if slicer:
        slicer.acquire()
    token = _current.set(slicer)
    try:
        yield
    finally:
        _current.reset(token)
        if slicer:
            slicer.release()


@contextmanager
def slice_released() -> Iterator[TimeSlicer | None]:
    """For a block that waits, or holds a lock or a connection that other threads may wait for.

    It gives the slicer, for any threads that the block starts.
    """
    if (slicer := _current.get()) is None:
        yield None
        return
    slicer.release()
    token = _current.set(None)
    try:
        yield slicer
    finally:
        _current.reset(token)
        slicer.acquire()
