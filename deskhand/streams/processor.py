"""Handles a batch exactly once in effect, however often it is delivered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from deskhand.domain.events import AnyEvent
from deskhand.store.journal import Journal, OvertakenError, key_of
from deskhand.streams.stepping import Pipeline

BATCH_SIZE = 64

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Processor:
    pipeline: Pipeline
    journal: Journal
    clock: Clock = system_clock

    def process(self, stage: str, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        """Returns the outputs that the broker may not have yet, stored and in order.

        The stage works outside any transaction, so a frozen worker holds no locks. If another
        worker gets there first the commit fails whole, and the next try sees that worker's result.
        """
        first = {key_of(event): event for event in reversed(events)}
        distinct = [first[key] for key in dict.fromkeys(map(key_of, events))]
        while True:
            try:
                return self._attempt(stage, distinct)
            except OvertakenError:
                continue

    def _attempt(self, stage: str, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        snapshot = self.journal.snapshot(events)
        new = [event for event in events if not snapshot.is_handled(event)]
        # A crash may have come between an earlier commit and its publishing.
        leftovers = self.journal.unsent_outputs([e for e in events if snapshot.is_handled(e)])
        if not new:
            return leftovers
        conversations = dict(snapshot.conversations)
        outputs = self.pipeline.step(stage, new, conversations, self.clock())
        changed = {
            key: each
            for key, each in conversations.items()
            if each is not snapshot.conversations.get(key)
        }
        self.journal.commit(snapshot, new, outputs, changed)
        return [*leftovers, *(event for event in outputs if not event.topic.timer)]
