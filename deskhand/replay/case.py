"""One message from a customer, with everything needed to decide on it again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator

from deskhand.domain.base import DEFAULT_TENANT, Instant, Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent, parse_event
from deskhand.domain.grants import GradeResult
from deskhand.domain.recorded_reads import StageInputs
from deskhand.domain.snapshots import CustomerSnapshot
from deskhand.streams.dry_run import DryRunResult


def _as_event(given: Any) -> Any:
    return parse_event(given) if isinstance(given, dict) else given


StoredEvent = Annotated[AnyEvent, BeforeValidator(_as_event)]


class Step(Model):
    stage: str
    witness: StageInputs
    meanwhile: tuple[StoredEvent, ...] = ()
    """What else happened in the conversation since the step before."""
    outputs: tuple[StoredEvent, ...]


class Judgement(Model):
    """What reviewers decided. An unset field is one that nobody reviewed."""

    intent: str | None = None
    team: str | None = None
    reply: GradeResult | None = None
    """What they made of the proposed reply or call."""
    sent: str | None = None
    """The first reply that a person approved or wrote."""

    def __bool__(self) -> bool:
        return any((self.intent, self.team, self.reply))


class Case(Model):
    ticket: StoredEvent
    conversation: Conversation
    """Its state when the message arrived."""
    steps: tuple[Step, ...]
    assembled_at: Instant
    """By the database's clock, which dates the versions of records."""
    judgement: Judgement = Judgement()
    holdings: CustomerSnapshot | None = None
    """The customer's data. Set in a recording; the database is queried only on demand."""

    @property
    def outcome(self) -> DryRunResult:
        outputs = (event for step in self.steps for event in step.outputs)
        return DryRunResult([self.ticket, *outputs])


@dataclass(frozen=True)
class SkippedCase:
    """A ticket that was asked for, and cannot be replayed."""

    ticket_id: str
    why: str


@dataclass(frozen=True)
class CaseSelection:
    tenant: str = DEFAULT_TENANT
    since: datetime | None = None
    until: datetime | None = None
    intents: Collection[str] = ()
    tickets: Collection[str] = ()
    """Ids of tickets or of conversations."""
    kept: bool = False
    """Only the regression cases."""

    def admits(self, case: Case) -> bool:
        ticket, reading = case.ticket, case.outcome.interpretation
        predicted = (each.intent for each in reading.requests) if reading else ()
        intents = {case.judgement.intent, *predicted}
        return (
            (self.since is None or ticket.time >= self.since)
            and (self.until is None or ticket.time < self.until)
            and (not self.intents or not intents.isdisjoint(self.intents))
            and (not self.tickets or not {ticket.data.id, ticket.subject}.isdisjoint(self.tickets))
        )
