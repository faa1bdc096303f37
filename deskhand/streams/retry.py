"""Retries with back-off while a server is unavailable."""

import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from deskhand.domain.errors import UnavailableError

_Result = TypeVar("_Result")

log = logging.getLogger(__name__)


class StoppedError(Exception):
    """The process was told to stop while it waited for a server."""


def retry_while_unavailable(work: Callable[[], _Result], stop: threading.Event) -> _Result:
    """Tries again in place, since skipping ahead would lose or reorder events."""

    def sleep(seconds: float) -> None:
        if stop.wait(seconds):
            raise StoppedError

    return Retrying(
        retry=retry_if_exception_type(UnavailableError),
        wait=wait_exponential(0.2, max=5),
        before_sleep=_warn,
        sleep=sleep,
    )(work)


def _warn(state: RetryCallState) -> None:
    log.warning("%s Trying again.", state.outcome and state.outcome.exception())
