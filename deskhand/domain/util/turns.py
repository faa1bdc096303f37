"""Lets the threads that work for one tenant run Python in turns, each until it reaches a model.

The interpreter runs one thread at a time anyway, but it changes thread at every numpy call and
query, hundreds of times a ticket. Each change wakes another core, whose caches are cold.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A turn is no lock and guards nothing. A thread that trains a model or waits for a server just
# loses it after this long.
_TURN_SECONDS = 0.25


class Turns:
    def __init__(self) -> None:
        self._ended = threading.Condition(threading.Lock())
        self._holder: int | None = None
        self._ends_at = 0.0

    def take(self) -> None:
        with self._ended:
            while (left := self._ends_at - time.monotonic()) > 0:
                self._ended.wait(left)
            self._holder, self._ends_at = threading.get_ident(), time.monotonic() + _TURN_SECONDS

    def end(self) -> None:
        with self._ended:
            if self._holder == threading.get_ident():
                self._holder, self._ends_at = None, 0.0
                self._ended.notify()


_current: ContextVar[Turns | None] = ContextVar("turns", default=None)


@contextmanager
def taking_turns(turns: Turns | None) -> Iterator[None]:
    """The block shares these turns with other threads. With None, it runs freely."""
    token = _current.set(turns)
    if turns:
        turns.take()
    try:
        yield
    finally:
        _current.reset(token)
        if turns:
            turns.end()


@contextmanager
def passing_the_turn() -> Iterator[Turns | None]:
    """For a block that needs no interpreter. It gives the turns, for any threads that it starts."""
    if turns := _current.get():
        turns.end()
    try:
        yield turns
    finally:
        if turns:
            turns.take()
