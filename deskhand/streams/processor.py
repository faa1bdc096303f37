"""Handles a batch exactly once in effect, however often it is delivered."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent, derive_id
from deskhand.domain.ports import EventKey
from deskhand.domain.recorded_reads import ReadRecorder, StageInputs
from deskhand.domain.topics import CONTEXTS, DEAD_LETTERS, INTENTS, PROPOSED, TICKETS
from deskhand.domain.util.clock import Clock, system_clock
from deskhand.store.crash_counts import CrashCounter
from deskhand.store.event_store import BatchSnapshot, ConcurrencyError, EventStore, key_of
from deskhand.store.repositories.queue import ThreadKey
from deskhand.streams.pipeline import CRASH_REASON, Pipeline
from deskhand.streams.poison import isolate_poison
from deskhand.telemetry.batches import Batch, Observer

log = logging.getLogger(__name__)

BATCH_SIZE = 64
_REPLAYED = (TICKETS, INTENTS, CONTEXTS, PROPOSED)


def largest_batch(stage: str) -> int:
    """A ticket leads to several actions, so the last stages take more at a time to keep up."""
    return BATCH_SIZE * (4 if stage in ("deliver", "learn") else 1)


@dataclass(frozen=True)
class _StepResult:
    """What a stage made of a batch."""

    inputs: Sequence[AnyEvent]
    outputs: list[AnyEvent]
    changed: Mapping[ThreadKey, Conversation]
    stage_inputs: Mapping[EventKey, StageInputs]

    def without(self, threads: Collection[ThreadKey]) -> "_StepResult":
        inputs = [each for each in self.inputs if each.key not in threads]
        kept = set(map(key_of, inputs))
        return _StepResult(
            inputs,
            [each for each in self.outputs if each.key not in threads],
            {key: each for key, each in self.changed.items() if key not in threads},
            {key: each for key, each in self.stage_inputs.items() if key in kept},
        )


@dataclass(frozen=True)
class Processor:
    pipeline: Pipeline
    event_store: EventStore
    crash_counter: CrashCounter
    clock: Clock = system_clock
    observers: Sequence[Observer] = ()

    def process(self, stage: str, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        """Returns the outputs that the broker may not have yet, stored and in order.

        The stage works outside any transaction, so a frozen worker holds no locks. If another
        worker or stage gets to a conversation first, that one is taken again, with their result.
        """
        first = {key_of(event): event for event in reversed(events)}
        distinct = [first[key] for key in dict.fromkeys(map(key_of, events))]
        while True:
            with suppress(ConcurrencyError):
                return self._attempt(stage, distinct)

    def dead_lettering(self, stage: str, reason: str) -> "Processor":
        return replace(self, pipeline=self.pipeline.dead_lettering(stage, reason))

    def process_again(self, stage: str, event: AnyEvent, attempt: str) -> list[AnyEvent]:
        """Retries a dead-lettered event. The same `attempt` takes effect only once.

        The event is not stored anew, or whoever follows the log would act on it twice.
        """
        while not self.event_store.get(event.tenant, derive_id(attempt, 0)):
            snapshot = self.event_store.snapshot([event])
            outputs = self.pipeline.step(stage, [event], dict(snapshot.conversations), self.clock())
            renamed = [
                each.model_copy(update={"id": derive_id(attempt, position)})
                for position, each in enumerate(outputs)
            ]
            before = snapshot.conversations.get(event.key) or Conversation()
            after = reduce(Conversation.after, renamed, before)
            changed = {} if after is before else {event.key: after}
            with suppress(ConcurrencyError):
                self.event_store.commit(snapshot, [], renamed, changed, {})
                return [each for each in renamed if not each.topic.timer]
        return []

    def _attempt(self, stage: str, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        snapshot = self.event_store.snapshot(events)
        new = [event for event in events if not snapshot.is_handled(event)]
        # A crash may have come between an earlier commit and its publishing.
        leftovers = self.event_store.unsent_outputs([e for e in events if snapshot.is_handled(e)])
        if not new:
            return leftovers
        outputs = isolate_poison(
            self.crash_counter,
            stage,
            {f"{event.tenant}\0{event.id}": event for event in new},
            together=lambda: self._step(self.pipeline, stage, new, snapshot),
            alone=lambda event: self._step_alone(self.pipeline, stage, event),
            give_up=lambda event: self._step_alone(
                self.pipeline.dead_lettering(stage, CRASH_REASON), stage, event
            ),
        )
        return [*leftovers, *(event for event in outputs if not event.topic.timer)]

    def _step_alone(self, pipeline: Pipeline, stage: str, event: AnyEvent) -> list[AnyEvent]:
        return self._step(pipeline, stage, [event], self.event_store.snapshot([event]))

    def _step(
        self, pipeline: Pipeline, stage: str, events: Sequence[AnyEvent], snapshot: BatchSnapshot
    ) -> list[AnyEvent]:
        conversations, now, start = dict(snapshot.conversations), self.clock(), time.monotonic()
        recorders = {key_of(each): ReadRecorder() for each in events if each.topic in _REPLAYED}
        outputs = pipeline.step(stage, events, conversations, now, recorders)
        changed = {
            key: each
            for key, each in conversations.items()
            if each is not snapshot.conversations.get(key)
        }
        version = pipeline.workspace.version
        stage_inputs = {key: each.stage_inputs(now, version) for key, each in recorders.items()}
        stored = self._commit(snapshot, _StepResult(events, outputs, changed, stage_inputs))
        _log_dead_letters(stage, stored.outputs)
        for observe in self.observers:
            observe(Batch(stage, stored.inputs, stored.outputs, now, time.monotonic() - start))
        done = {each.key for each in stored.inputs}
        overtaken = [each for each in events if each.key not in done]
        return stored.outputs + (self.process(stage, overtaken) if overtaken else [])

    def _commit(self, snapshot: BatchSnapshot, result: _StepResult) -> _StepResult:
        """Stores and returns the part whose conversations nobody else has changed meanwhile.

        In heavy traffic, one of a large batch's conversations nearly always changes while it runs.
        If the whole batch were taken again for that, it would never be stored.
        """
        while True:
            try:
                self.event_store.commit(
                    snapshot, result.inputs, result.outputs, result.changed, result.stage_inputs
                )
            except ConcurrencyError:
                current = self.event_store.snapshot(result.inputs)
                overtaken = {e.key for e in result.inputs if not snapshot.agrees_with(current, e)}
                result = result.without(overtaken)
                if not (overtaken and result.inputs):
                    raise
            else:
                return result


def _log_dead_letters(stage: str, stored: Sequence[AnyEvent]) -> None:
    """Called after the commit, since a worker that loses a race may fail on the winner's work."""
    for letter in (each for each in stored if each.topic is DEAD_LETTERS):
        log.warning("%s set aside an event of %s: %s", stage, letter.subject, letter.data.reason)
