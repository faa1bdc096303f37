"""Skips a failing model for a while, so that tickets do not each wait for it."""

import threading
import time
from collections.abc import Callable

_MAX_FAILURES = 2
_COOLDOWN_SECONDS = 30
_MAX_COOLDOWN_SECONDS = 600


class CircuitBreaker:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._open_until = float("-inf")

    def allows(self) -> bool:
        """After a cooldown one caller tries the model again, while the others still skip it."""
        with self._lock:
            if self._clock() < self._open_until:
                return False
            if self._failures >= _MAX_FAILURES:
                self._open_until = self._clock() + _COOLDOWN_SECONDS
            return True

    def succeeded(self) -> None:
        with self._lock:
            self._failures, self._open_until = 0, float("-inf")

    def failed(self, retry_after: float | None = None) -> None:
        with self._lock:
            self._failures += 1
            cooldown = max(
                _COOLDOWN_SECONDS if self._failures >= _MAX_FAILURES else 0, retry_after or 0
            )
            until = self._clock() + min(cooldown, _MAX_COOLDOWN_SECONDS)
            self._open_until = max(self._open_until, until)
