"""Timing of network calls: one time limit for a whole call, and the wait before a retry.

A blocking client limits only each read, so a server that sends a byte now and then holds it for
ever. A coroutine can be cancelled at any point, which also closes its connection.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import RetryCallState

_Result = TypeVar("_Result")

_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def run_within(seconds: float, call: Awaitable[_Result]) -> _Result:
    """Blocks until the call ends, or cancels it and raises TimeoutError."""

    async def limited() -> _Result:
        async with asyncio.timeout(seconds):
            return await call

    return asyncio.run_coroutine_threadsafe(limited(), _shared_loop()).result()


def wait_retry_after(
    otherwise: Callable[[RetryCallState], float],
) -> Callable[[RetryCallState], float]:
    """A tenacity wait that obeys the error's `retry_after`, if the server gave one."""

    def wait(state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        seconds: float | None = getattr(error, "retry_after", None)
        return otherwise(state) if seconds is None else seconds

    return wait


def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since a client's open connections belong to the loop that made them."""
    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="network calls", daemon=True).start()
        return _loop
