"""The Kafka runner's backlog: the inbox's events, of the partitions that this worker owns."""

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Protocol

from deskhand.domain.errors import UnavailableError
from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import read_by
from deskhand.domain.util.time_slicing import slice_released
from deskhand.store.backlog import BusyThread, Inbox, Partition
from deskhand.streams.fair_share import Lane
from deskhand.streams.pipeline import reason_for
from deskhand.streams.processor import Processor

_TIMER_SECONDS = 0.5
_SWEEP_SECONDS = 10
# By then Kafka has lost the event, or is so far behind that taking it early does no harm.
_STUCK_AFTER = timedelta(minutes=5)


class Agent(Protocol):
    def owned(self) -> list[Partition]: ...

    def partition_count(self, topic: str) -> int | None: ...

    def send(self, events: Sequence[AnyEvent]) -> None:
        """Returns once the broker has confirmed each."""


class KafkaBacklog:
    def __init__(self, inbox: Inbox, agents: Mapping[str, Agent]) -> None:
        self._inbox, self._agents = inbox, agents
        self._next_timers = self._next_sweep = 0.0

    def tenants(self, now: datetime, busy: Collection[BusyThread]) -> Sequence[tuple[str, ...]]:
        owned = [each for stage in self._agents for each in self._owned(stage)]
        if time.monotonic() >= self._next_timers:
            self._sweep({topic for topic, partition in owned if partition == 0}, now)
        return self._inbox.tenants(owned, busy)

    def oldest(
        self, lane: Lane, now: datetime, busy: Collection[str], limit: int
    ) -> list[AnyEvent]:
        return self._inbox.oldest(self._owned(lane.stage), lane.tenant, busy, limit)

    def handle(self, processor: Processor, lane: Lane, events: list[AnyEvent]) -> list[AnyEvent]:
        outputs, event_store = _process(processor, lane.stage, events), processor.event_store
        if outputs:
            # A timer may be on another worker, which may have died before it published.
            has_timers = any(topic.timer for topic in read_by(lane.stage))
            unsent = [*(event_store.unsent_before(outputs) if has_timers else ()), *outputs]
            with slice_released():
                self._agents[lane.stage].send(unsent)
            event_store.mark_sent(unsent)
        self._inbox.remove(lane.tenant, [each.id for each in events])
        return outputs

    def _owned(self, stage: str) -> list[Partition]:
        """A stage's timers go with partition 0 of its first topic."""
        owned, topics = self._agents[stage].owned(), read_by(stage)
        has_timers = (topics[0].name, 0) in owned
        return [*owned, *((each.name, 0) for each in topics if each.timer and has_timers)]

    def _sweep(self, names: Collection[str], now: datetime) -> None:
        """Fetches what Kafka will not deliver: due timers, and events that are stuck."""
        topics = [each for stage in self._agents for each in read_by(stage) if each.name in names]
        due = {each.name: now for each in topics if each.timer}
        if time.monotonic() >= self._next_sweep:
            agents = {e.name: self._agents[str(e.reader)] for e in topics if not e.timer}
            due |= dict.fromkeys(agents, now - _STUCK_AFTER)
            counts = {name: agent.partition_count(name) for name, agent in agents.items()}
            self._inbox.adopt_orphans({name: count for name, count in counts.items() if count})
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        if due:
            self._inbox.add_overdue(due)
        self._next_timers = time.monotonic() + _TIMER_SECONDS


def _process(processor: Processor, stage: str, events: Sequence[AnyEvent]) -> list[AnyEvent]:
    """A batch whose result cannot be stored is taken again in halves."""
    try:
        return processor.process(stage, events)
    except UnavailableError:
        raise
    except Exception as error:
        if len(events) == 1:
            return processor.dead_lettering(stage, reason_for(error)).process(stage, events)
    half = len(events) // 2
    return _process(processor, stage, events[:half]) + _process(processor, stage, events[half:])
