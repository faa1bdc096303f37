"""One message from a customer, with all that it takes to decide on it again."""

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
    """As the message found it."""
    steps: tuple[Step, ...]
    assembled_at: Instant
    """By the database's clock, which dates the versions of records."""
    judgement: Judgement = Judgement()
    holdings: CustomerSnapshot | None = None
    """Set in a recording. The database is asked only when there is a need."""

    @property
    def outcome(self) -> DryRunResult:
        return DryRunResult(
            [self.ticket, *(event for step in self.steps for event in step.outputs)]
        )


@dataclass(frozen=True)
class Absent:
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
        intents = {
            case.judgement.intent,
            *(r.intent for r in (reading.requests if reading else ())),
        }
        return (
            (self.since is None or ticket.time >= self.since)
            and (self.until is None or ticket.time < self.until)
            and (not self.intents or not intents.isdisjoint(self.intents))
            and (not self.tickets or not {ticket.data.id, ticket.subject}.isdisjoint(self.tickets))
        )
