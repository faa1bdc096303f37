"""Decides whose batch starts next, and how large it is, by each tenant's recent use of a worker."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from deskhand.streams.processor import largest_batch

# A batch that waits for an erasure or a training holds its thread, so there are many to spare.
MAX_BATCHES = 128
_MAX_WORKING_BATCHES = 8
# Python runs one thread at a time, and the models fill the cores, so more would only compete.
_BATCHES_PER_TENANT = 3
_SHARED_BATCHES = 4
# A batch this old is probably training a model or waiting for a source, and is not counted.
_STALLED_SECONDS = 5
_HALF_LIFE_SECONDS = 10
_MEMORY_SECONDS = 120
# Running a third of the time comes to this much use. Below it, a tenant gives way to nobody.
_LIGHT_USE_SECONDS = 5
# A flood would pass for a light user at first, so a new backlog counts as this much use.
_BACKLOG_USE_SECONDS = 10
_GIVE_WAY_SECONDS = 1
# On Kafka, a ticket is with the broker for a moment between one stage and the next.
_BETWEEN_STAGES_SECONDS = 0.05
_RECENT_SECONDS = 10
_SHORT_BATCH_SECONDS = 0.1
_MAX_SHRINKING = 32


class Lane(NamedTuple):
    """One tenant's events for one stage. They are taken in order, a batch at a time."""

    stage: str
    tenant: str


@dataclass(frozen=True)
class _LastBatch:
    ended_at: float
    seconds: float
    events: int


def backlog_size(stage: str) -> int:
    """A lane in which this many events wait has a backlog."""
    return largest_batch(stage) // 4


class FairShare:
    """Times are in seconds on one monotonic clock."""

    def __init__(self, cores: int) -> None:
        self._half_of_cores = max(cores // 2, 1)
        self._use: dict[str, tuple[float, float]] = {}
        self._last: dict[Lane, _LastBatch] = {}
        self._backlog_seen_at: dict[str, float] = {}

    def record(self, lane: Lane, events: int, seconds: float, now: float, left: int = 0) -> None:
        """`left` is how many more events were seen to be waiting."""
        use = self._use_of(lane.tenant, now) + seconds
        if events + left >= backlog_size(lane.stage):
            if not self._has_backlog(lane.tenant, now):
                use = max(use, _BACKLOG_USE_SECONDS)
            self._backlog_seen_at[lane.tenant] = now
        self._use[lane.tenant] = use, now
        self._last[lane] = _LastBatch(now, seconds, events)
        self._forget(now - _MEMORY_SECONDS)

    def choose(
        self, ready: Collection[Lane], running: Mapping[Lane, float], now: float
    ) -> list[Lane]:
        """The lanes to start now, given when each running one started. Light users go first."""

        def rank(lane: Lane) -> tuple[float, float]:
            last = self._last.get(lane)
            return self._use_of(lane.tenant, now), last.ended_at - last.seconds if last else 0

        started = dict(running)
        for lane in sorted(ready, key=rank):
            if lane not in started and self._may_start(lane.tenant, started, now):
                started[lane] = now
        return [lane for lane in started if lane not in running]

    def retry_after(self, starts: Collection[float], now: float) -> float:
        """How long a lane that was passed over should wait, given when the running ones started.

        A young batch will soon end, and that is the time to choose again. An old one may not.
        """
        has_young = any(now - at < _GIVE_WAY_SECONDS for at in starts)
        return _GIVE_WAY_SECONDS if has_young else _BETWEEN_STAGES_SECONDS

    def batch_size(self, lane: Lane, now: float) -> int:
        """Large batches are the cheapest. Short ones free the cores soon for another tenant.

        A light user's are short too, since a flood starts out as one.
        """
        largest = largest_batch(lane.stage)
        if self._use.keys() <= {lane.tenant}:
            return largest
        # Where the servers are slow to answer, a batch of one would be nearly all overhead.
        smallest = largest // _MAX_SHRINKING
        if (last := self._last.get(lane)) is None:
            return smallest
        fitting = round(last.events * _SHORT_BATCH_SECONDS / max(last.seconds, 1e-3))
        return max(smallest, min(fitting, largest))

    def _may_start(self, tenant: str, running: Mapping[Lane, float], now: float) -> bool:
        own = Counter(lane.tenant for lane in running)[tenant]
        working = sum(now - at < _STALLED_SECONDS for at in running.values())
        is_full = working >= _MAX_WORKING_BATCHES or len(running) >= MAX_BATCHES
        if is_full or own >= _BATCHES_PER_TENANT:
            return False
        has_room = working < _SHARED_BATCHES
        has_waited = own == 0 and tenant not in self._seen_within(_GIVE_WAY_SECONDS, now)
        is_heavy = self._use_of(tenant, now) >= _LIGHT_USE_SECONDS
        if has_waited or not (is_heavy and self._has_backlog(tenant, now)):
            return has_room or own == 0
        # A flood gives way to a lighter user. Its own use then fades, so it cannot starve.
        lighter = self._lighter_than(tenant, running, now)
        active = [lane.tenant for lane, at in running.items() if now - at < _GIVE_WAY_SECONDS]
        if not has_room or lighter & {*active, *self._seen_within(_BETWEEN_STAGES_SECONDS, now)}:
            return False
        # It also leaves cores free for the lighter one's next ticket.
        is_alone = lighter.isdisjoint(self._seen_within(_RECENT_SECONDS, now))
        return is_alone or active.count(tenant) < self._half_of_cores

    def _lighter_than(self, tenant: str, running: Collection[Lane], now: float) -> set[str]:
        """One with a backlog must be much lighter, or two floods would only ever run in turn."""
        use = self._use_of(tenant, now)
        return {
            each
            for each in {*self._use, *(lane.tenant for lane in running)}
            if not self._has_backlog(each, now) or self._use_of(each, now) < use / 2
        }

    def _has_backlog(self, tenant: str, now: float) -> bool:
        seen_at = self._backlog_seen_at.get(tenant)
        return seen_at is not None and now - seen_at < _RECENT_SECONDS

    def _seen_within(self, seconds: float, now: float) -> set[str]:
        return {tenant for tenant, (_, at) in self._use.items() if now - at < seconds}

    def _use_of(self, tenant: str, now: float) -> float:
        seconds, at = self._use.get(tenant, (0, now))
        return float(seconds * 0.5 ** ((now - at) / _HALF_LIFE_SECONDS))

    def _forget(self, before: float) -> None:
        self._use = {tenant: each for tenant, each in self._use.items() if each[1] > before}
        self._last = {lane: each for lane, each in self._last.items() if each.ended_at > before}
        self._backlog_seen_at = {e: at for e, at in self._backlog_seen_at.items() if at > before}
