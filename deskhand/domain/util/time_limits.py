"""Puts one time limit on a whole network call.

A blocking client limits only each read, so a server that sends a byte now and then holds it for
ever. A coroutine can be cancelled at any point, which also closes its connection.
"""

import asyncio
import threading
from collections.abc import Awaitable
from typing import TypeVar

_Result = TypeVar("_Result")

_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def run_within(seconds: float, call: Awaitable[_Result]) -> _Result:
    """Blocks until the call ends, or cancels it and raises TimeoutError."""

    async def limited() -> _Result:
        async with asyncio.timeout(seconds):
            return await call

    return asyncio.run_coroutine_threadsafe(limited(), _shared_loop()).result()


def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since a client's open connections belong to the loop that made them."""
    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="network calls", daemon=True).start()
        return _loop
