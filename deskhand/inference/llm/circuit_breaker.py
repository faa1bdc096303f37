"""Leaves a failing model alone for a while, so that tickets do not each wait for it."""

import threading
import time
from collections.abc import Callable

_FAILURES = 2
_REST_SECONDS = 30
_LONGEST_REST_SECONDS = 600


class CircuitBreaker:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._rests_until = float("-inf")

    def allows(self) -> bool:
        """After a rest one caller finds out whether the model is back, while the others skip it."""
        with self._lock:
            if self._clock() < self._rests_until:
                return False
            if self._failures >= _FAILURES:
                self._rests_until = self._clock() + _REST_SECONDS
            return True

    def succeeded(self) -> None:
        with self._lock:
            self._failures, self._rests_until = 0, float("-inf")

    def failed(self, retry_after: float | None = None) -> None:
        with self._lock:
            self._failures += 1
            rest = max(_REST_SECONDS if self._failures >= _FAILURES else 0, retry_after or 0)
            until = self._clock() + min(rest, _LONGEST_REST_SECONDS)
            self._rests_until = max(self._rests_until, until)
