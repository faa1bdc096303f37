"""Waiting for a tenant's erasure, without using up threads that the other tenants need."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from psycopg.errors import LockNotAvailable

from deskhand.domain.errors import UnavailableError

_POLL_SECONDS = 0.2

_Result = TypeVar("_Result")
_waiting_slots: ContextVar[threading.Semaphore | None] = ContextVar("waiting_slots", default=None)


class ErasureUnderWayError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("A customer of this tenant is being erased. Try again in a moment.")


@contextmanager
def limit_erasure_waits(slots: threading.Semaphore) -> Iterator[None]:
    """A transaction in this block waits only if a slot is free. Otherwise it raises."""
    token = _waiting_slots.set(slots)
    try:
        yield
    finally:
        _waiting_slots.reset(token)


@contextmanager
def skip_during_erasure() -> Iterator[None]:
    """Leaves the block rather than wait. For one tenant's turn in a task that will run again."""
    with limit_erasure_waits(threading.Semaphore(0)), suppress(ErasureUnderWayError):
        yield


def after_erasure(begin: Callable[[], _Result], stop: threading.Event) -> _Result:
    """Tries to begin a transaction until no erasure is in its way. It holds no connection."""
    slots = _waiting_slots.get()
    with ExitStack() as stack:
        while True:
            try:
                return begin()
            except UnavailableError as error:
                if not isinstance(error.__cause__, LockNotAvailable):
                    raise
                if slots:
                    if not slots.acquire(blocking=False):
                        raise ErasureUnderWayError from error
                    stack.callback(slots.release)
                    slots = None
                if stop.wait(_POLL_SECONDS):
                    raise
