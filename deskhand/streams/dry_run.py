"""Runs tickets through the deciding stages in memory. Nothing is delivered or logged."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from deskhand.domain.actions import Action, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.conversation.transitions import with_turn
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Context, Interpretation, Turn, Verdict
from deskhand.domain.ports import EventKey, EventLookup
from deskhand.domain.util.clock import Clock
from deskhand.handlers.interpret.threads import in_burst
from deskhand.streams.pipeline import Conversations, Pipeline, by_conversation_turn
from deskhand.streams.processor import BATCH_SIZE
from deskhand.streams.stage_factory import DECIDING_STAGES

_MAX_BATCH_SIZE = 4 * BATCH_SIZE
# Enough for a file in any sensible order, and it keeps memory flat for a file of any length.
_MAX_CONVERSATIONS = 20_000


@dataclass
class DryRunResult:
    """A ticket's event, followed by all that it led to."""

    events: list[AnyEvent]
    superseded: bool = False
    """The customer wrote again before the reply would have gone."""

    @property
    def interpretation(self) -> Interpretation | None:
        return next((data for data in self._data if isinstance(data, Interpretation)), None)

    @property
    def context(self) -> Context | None:
        return next((data for data in self._data if isinstance(data, Context)), None)

    @property
    def actions(self) -> list[Action]:
        actions = [data.action for data in self._data if isinstance(data, Verdict)]
        return [each for each in actions if not (self.superseded and isinstance(each, Reply))]

    @property
    def _data(self) -> list[Model]:
        return [event.data for event in self.events]


class DryRun:
    def __init__(
        self, build: Callable[[EventLookup], Pipeline], clock: Clock, settle: timedelta
    ) -> None:
        self._pipeline, self._clock, self._settle = build(self), clock, settle
        self._conversations: Conversations = {}
        self._events: dict[EventKey, AnyEvent] = {}

    def find(self, keys: Collection[EventKey]) -> dict[EventKey, AnyEvent]:
        return {key: self._events[key] for key in keys if key in self._events}

    def run(self, tickets: Iterable[AnyEvent]) -> Iterator[list[DryRunResult]]:
        """Yields the results in the order given, a batch at a time."""
        for batch in _batches(tickets):
            results = {id(event): DryRunResult([event]) for event in batch}
            # A message goes through every stage before its conversation's next, as it would live.
            for turn in by_conversation_turn(batch):
                self._run_turn({event.key: results[id(event)] for event in turn})
            self._mark_superseded(list(results.values()))
            yield list(results.values())
            for key in list(self._conversations)[:-_MAX_CONVERSATIONS]:
                del self._conversations[key]

    def _run_turn(self, results: dict[tuple[str, str], DryRunResult]) -> None:
        events = [result.events[0] for result in results.values()]
        for event in events:
            self._assume_approved(event)
        for stage in DECIDING_STAGES:
            inputs = [each for each in events if each.topic.reader == stage]
            events = self._pipeline.step(stage, inputs, self._conversations, self._clock())
            for event in events:
                self._events[event.tenant, event.id] = event
                results[event.key].events.append(event)
        self._events.clear()
        for key, result in results.items():
            self._assume_asked(key, result)

    def _assume_asked(self, key: tuple[str, str], result: DryRunResult) -> None:
        """A dry run delivers nothing, so assume that our question reached the customer."""
        conversation = self._conversations.get(key)
        for reply in (each for each in result.actions if isinstance(each, Reply)):
            is_asked = reply.purpose == "clarify" and reply.status != "blocked"
            if is_asked and conversation and conversation.task:
                task = conversation.task.model_copy(update={"asked": reply.asks})
                self._conversations[key] = conversation.model_copy(update={"task": task})

    def _assume_approved(self, ticket: AnyEvent) -> None:
        """Nobody reviews a dry run. By a much later message, assume that the draft was sent."""
        conversation = self._conversations.get(ticket.key)
        if conversation and conversation.task:
            is_soon = in_burst(conversation.task, ticket.data.created_at or ticket.time)
            changes: dict[str, object] = {"drafts": {}}
            if not (is_soon or conversation.escalated):
                changes |= {"status": "answered", "deadline": None}
                if ticket.data.author != "agent":
                    changes["turns"] = _turns_with_answer(conversation)
            self._conversations[ticket.key] = conversation.model_copy(update=changes)

    def _mark_superseded(self, results: Sequence[DryRunResult]) -> None:
        threads = defaultdict(list)
        for result in results:
            if (reading := result.interpretation) and reading.role == "request":
                threads[result.events[0].key].append((result, reading))
        for thread in threads.values():
            for (result, reading), (_, following) in pairwise(thread):
                is_soon = following.written_at - reading.written_at <= self._settle
                result.superseded = is_soon and following.message != reading.message


def _turns_with_answer(conversation: Conversation) -> tuple[Turn, ...]:
    turns = conversation.turns
    for draft in (each.action for each in conversation.drafts.values()):
        if isinstance(draft, Reply) and draft.purpose == "answer":
            turns = with_turn(turns, Turn(author="agent", text=draft.text))
    return turns


def _batches(tickets: Iterable[AnyEvent]) -> Iterator[list[AnyEvent]]:
    """A full batch still takes more of its own conversations, so that a burst is not split."""
    batch: list[AnyEvent] = []
    for ticket in tickets:
        is_full = len(batch) >= BATCH_SIZE and all(each.key != ticket.key for each in batch)
        if is_full or len(batch) >= _MAX_BATCH_SIZE:
            yield batch
            batch = []
        batch.append(ticket)
    if batch:
        yield batch
