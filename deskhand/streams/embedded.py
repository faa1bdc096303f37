"""The runner that needs no broker: each stage takes its pending events from Postgres."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import STAGES, read_by
from deskhand.store.backlog import BusyThread, PendingEvents
from deskhand.store.database import Database
from deskhand.store.notifications import listening
from deskhand.store.rate_limits import RateLimiter
from deskhand.streams.fair_share import Lane
from deskhand.streams.processor import Processor, largest_batch
from deskhand.streams.scheduler import Scheduler

_POLL_SECONDS = 0.5
_POLL_SECONDS_UNNOTIFIED = 0.2


def run_embedded(
    stages: Sequence[str],
    database: Database,
    processor: Callable[[str], Processor],
    stop: threading.Event,
) -> None:
    """`processor` is called before each batch, since it changes with the workspace."""
    if not stages:
        stop.wait()
        return
    backlog = _LogBacklog(PendingEvents(database), stages)
    scheduler = Scheduler(stages, backlog, RateLimiter(database, "workers"), processor, stop)
    # A pooler passes no notification on, and none is sent for another worker's outputs.
    is_notified = not database.is_behind_pooler and set(stages) >= set(STAGES) - {"ingest"}
    with listening(database, scheduler.wake):
        scheduler.run(_POLL_SECONDS if is_notified else _POLL_SECONDS_UNNOTIFIED)


@dataclass(frozen=True)
class _LogBacklog:
    pending: PendingEvents
    stages: Sequence[str]

    def tenants(self, now: datetime, busy: Collection[BusyThread]) -> Sequence[tuple[str, ...]]:
        topics = [topic.name for stage in self.stages for topic in read_by(stage)]
        return self.pending.tenants(topics, now, busy)

    def oldest(
        self, lane: Lane, now: datetime, busy: Collection[str], limit: int
    ) -> list[AnyEvent]:
        topics = [topic.name for topic in read_by(lane.stage)]
        return self.pending.oldest(topics, lane.tenant, now, busy, limit)

    def handle(self, processor: Processor, lane: Lane, events: list[AnyEvent]) -> list[AnyEvent]:
        return processor.process(lane.stage, events)


@dataclass(frozen=True)
class EmbeddedRunner:
    """Runs the stages on the caller's thread, oldest event first and with no rate limit."""

    processor: Processor
    stages: Sequence[str]

    def drain(self) -> None:
        """Returns when nothing is due."""
        while any([_run_batch(self.processor, each) for each in self.stages]):  # noqa: C419
            pass


def _run_batch(processor: Processor, stage: str) -> bool:
    """Processes the stage's next batch, and returns whether there was one."""
    topics = [topic.name for topic in read_by(stage)]
    events = processor.event_store.pending(topics, processor.clock(), largest_batch(stage))
    if events:
        processor.process(stage, events)
    return bool(events)
