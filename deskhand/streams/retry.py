"""Waiting out a server that is down."""

import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from deskhand.domain.errors import UnavailableError

_LONGEST_PAUSE_SECONDS = 5.0

_Result = TypeVar("_Result")

log = logging.getLogger(__name__)


class StoppedError(Exception):
    """The process was told to stop while it waited for a server."""


def retry_while_unavailable(work: Callable[[], _Result], stop: threading.Event) -> _Result:
    """Tries again in place, since skipping ahead would lose or reorder events."""
    pause = 0.2
    while True:
        try:
            return work()
        except UnavailableError as error:
            log.warning("%s Trying again.", error)
            if stop.wait(pause):
                raise StoppedError from error
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
