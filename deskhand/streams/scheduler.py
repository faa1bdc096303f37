"""Runs the stages for both runners, so that no tenant and no slow call holds up the others.

Each tenant has a lane through each stage. A conversation that may need a workflow or a language
model leaves its lane for a thread of its own, and the lane passes over it until it is done. Only
the scheduler's thread changes its state: a batch reports back through its future.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol, TypeVar
from weakref import WeakValueDictionary

from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import TICKETS, TOPICS, read_by
from deskhand.domain.util.time_slicing import TimeSlicer, time_sliced
from deskhand.inference.parallel import usable_cores
from deskhand.store.backlog import BusyThread
from deskhand.store.rate_limits import RateLimiter
from deskhand.streams.fair_share import MAX_BATCHES, FairShare, Lane, backlog_size
from deskhand.streams.outside_calls import split_off_calls
from deskhand.streams.processor import BATCH_SIZE, Processor
from deskhand.streams.retry import retry_while_unavailable

# Past the first number, only a lane with no call under way may start one.
_SHARED_CALLS, _MAX_CALLS = 64, 128
# A changed rate takes effect after this long at the latest.
_MAX_PAUSE_SECONDS = 5

_Result = TypeVar("_Result")


class Backlog(Protocol):
    """Where a runner keeps the events that wait."""

    def tenants(self, now: datetime, busy: Collection[BusyThread]) -> Sequence[tuple[str, ...]]:
        """Each topic and tenant that has something to take."""

    def oldest(
        self, lane: Lane, now: datetime, busy: Collection[str], limit: int
    ) -> list[AnyEvent]:
        """In order, without the busy conversations. They stay until they have been handled."""

    def handle(self, processor: Processor, lane: Lane, events: list[AnyEvent]) -> list[AnyEvent]:
        """Returns their outputs."""


@dataclass(frozen=True)
class _BatchResult:
    taken: int
    left: int
    seconds: float
    calling: list[list[AnyEvent]] = field(default_factory=list)
    pause_seconds: float = 0


@dataclass
class _CallingThread:
    """A conversation's events, which wait for a thread of their own or have one."""

    lane: Lane
    events: list[AnyEvent]
    future: Future[None] | None = None


class Scheduler:
    def __init__(
        self,
        stages: Sequence[str],
        backlog: Backlog,
        rates: RateLimiter,
        processor: Callable[[str], Processor],
        stop: threading.Event,
    ) -> None:
        """`processor` is called before each batch, since it changes with the workspace."""
        self._stages, self._backlog, self._rates = stages, backlog, rates
        self._processor, self._stop = processor, stop
        self._share, self._woken = FairShare(usable_cores()), threading.Event()
        self._threads = ThreadPoolExecutor(MAX_BATCHES + _MAX_CALLS, thread_name_prefix="stages")
        self._batches: dict[Lane, tuple[float, Future[_BatchResult]]] = {}
        self._calling: list[_CallingThread] = []
        self._paused_until: dict[Lane, float] = {}
        self._slicers: WeakValueDictionary[str, TimeSlicer] = WeakValueDictionary()

    def wake(self) -> None:
        self._woken.set()

    def run(self, poll_seconds: float) -> None:
        """Runs until stopped, and finishes what it has started. Polling finds the due timers."""
        with self._threads:
            try:
                while not self._stop.is_set():
                    self._woken.clear()
                    seconds = retry_while_unavailable(self._dispatch, self._stop)
                    self._woken.wait(min(seconds, poll_seconds))
            finally:
                # With only some of its work going on, a worker looks alive but finishes nothing.
                self._stop.set()
        self._collect()

    def _dispatch(self) -> float:
        """Starts what may start, and returns how soon to try again if nothing wakes it."""
        self._collect()
        # Asking for a stage's processor also tells the health probe that the stage is alive.
        at_work = {lane.stage for lane in self._batches}
        idle = [self._processor(each) for each in self._stages if each not in at_work]
        processor = idle[0] if idle else self._processor(self._stages[0])
        self._start_calls(processor.pipeline.workspace.settings.limits.concurrent_calls)
        running = {lane: at for lane, (at, _) in self._batches.items()}
        ready = self._ready(processor.clock())
        for lane in self._share.choose(ready, running, time.monotonic()):
            busy = [each.events[0].subject for each in self._calling if each.lane == lane]
            limit = self._share.batch_size(lane, time.monotonic())
            slicer = self._slicers.setdefault(lane.tenant, TimeSlicer())
            future = self._submit(self._run_batch, lane, busy, limit, slicer)
            self._batches[lane] = time.monotonic(), future
        if ready <= self._batches.keys():
            return math.inf
        return self._share.retry_after([at for at, _ in self._batches.values()], time.monotonic())

    def _collect(self) -> None:
        """Raises whatever a batch raised."""
        now = time.monotonic()
        for lane in [lane for lane, (_, future) in self._batches.items() if future.done()]:
            result = self._batches.pop(lane)[1].result()
            self._share.record(lane, result.taken, result.seconds, now, result.left)
            self._calling += [_CallingThread(lane, events) for events in result.calling]
            self._paused_until[lane] = now + min(result.pause_seconds, _MAX_PAUSE_SECONDS)
        self._paused_until = {lane: at for lane, at in self._paused_until.items() if at > now}
        for each in list(self._calling):
            if each.future and each.future.done():
                each.future.result()
                self._calling.remove(each)

    def _start_calls(self, per_lane: int) -> None:
        started = Counter(each.lane for each in self._calling if each.future)
        for each in (each for each in self._calling if each.future is None):
            room = _SHARED_CALLS if started[each.lane] else _MAX_CALLS
            if started[each.lane] < per_lane and started.total() < room:
                each.future = self._submit(self._handle, each.lane, each.events)
                started[each.lane] += 1

    def _ready(self, now: datetime) -> set[Lane]:
        busy = [
            (topic.name, *each.events[0].key)
            for each in self._calling
            for topic in read_by(each.lane.stage)
        ]
        found = self._backlog.tenants(now, busy)
        lanes = {Lane(str(TOPICS[topic].reader), tenant) for topic, tenant in found}
        # The rest stay in Postgres, so that a flood takes no memory.
        queued = Counter(each.lane for each in self._calling if each.future is None)
        return {each for each in lanes - self._paused_until.keys() if queued[each] < BATCH_SIZE}

    def _submit(self, work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        future = self._threads.submit(work, *arguments)
        future.add_done_callback(lambda _: self.wake())
        return future

    def _run_batch(
        self, lane: Lane, busy: Collection[str], limit: int, slicer: TimeSlicer
    ) -> _BatchResult:
        start = time.monotonic()
        settings = self._processor(lane.stage).pipeline.workspace.settings
        waiting = retry_while_unavailable(lambda: self._waiting(lane, busy, limit), self._stop)
        events, pause = retry_while_unavailable(
            lambda: self._allowed(lane, waiting[:limit]), self._stop
        )
        others, calling = split_off_calls(lane.stage, events, settings)
        if others:
            with time_sliced(slicer):
                self._handle(lane, others)
        seconds = time.monotonic() - start
        return _BatchResult(len(events), len(waiting) - len(events), seconds, calling, pause)

    def _waiting(self, lane: Lane, busy: Collection[str], limit: int) -> list[AnyEvent]:
        """It looks past a small batch, so that a flood is known for one from its start."""
        now = self._processor(lane.stage).clock()
        return self._backlog.oldest(lane, now, busy, max(limit, backlog_size(lane.stage)))

    def _allowed(self, lane: Lane, events: list[AnyEvent]) -> tuple[list[AnyEvent], float]:
        """Those that the tenant's rate allows, and how long to wait before more."""
        if lane.stage != TICKETS.reader or not events:
            return events, 0
        limits = self._processor(lane.stage).pipeline.workspace.settings.limits
        granted, retry_after = self._rates.take(
            lane.tenant, len(events), limits.rate_of(lane.tenant)
        )
        return events[:granted], retry_after

    def _handle(self, lane: Lane, events: list[AnyEvent]) -> None:
        def handle() -> None:
            outputs = self._backlog.handle(self._processor(lane.stage), lane, events)
            # A ticket with no output was handled by another worker, which has counted it.
            uncounted = {each.id for each in events} - {each.causationid for each in outputs}
            if lane.stage == TICKETS.reader and uncounted:
                self._rates.give_back(lane.tenant, len(uncounted))

        retry_while_unavailable(handle, self._stop)
