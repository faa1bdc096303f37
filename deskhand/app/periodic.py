"""Work that a worker repeats on a schedule, beside the stages."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from deskhand.domain.errors import DeskhandError
from deskhand.streams.pipeline import reason_for

_JOIN_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PeriodicTask:
    """It must be safe for several workers to run at once, and to be killed partway."""

    name: str
    seconds: float
    work: Callable[[], object]
    """If it returns True there may be more to do, and it is called again at once."""
    delay: float = 0
    """Seconds before the first run."""


@contextmanager
def run_periodically(tasks: Sequence[PeriodicTask], stop: threading.Event) -> Iterator[None]:
    """Runs each task in its own thread, so that a slow one delays nothing else."""
    threads = [
        threading.Thread(target=_repeat, args=(each, stop), name=each.name, daemon=True)
        for each in tasks
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _repeat(task: PeriodicTask, stop: threading.Event) -> None:
    stop.wait(task.delay)
    while not stop.is_set():
        try:
            if task.work() is True:
                continue
        except DeskhandError as error:
            log.warning("Could not %s: %s", task.name, error)
        except Exception as error:
            log.error("Could not %s: %s.", task.name, reason_for(error))
        stop.wait(task.seconds)
