"""The protocols that storage and live sources implement for the stages, and their values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Final, Literal, Protocol

from pydantic import JsonValue

from deskhand.domain.actions import Failure
from deskhand.domain.base import digest
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent
from deskhand.domain.evidence import SimilarTicket
from deskhand.domain.grants import Grade, Policy
from deskhand.domain.models import IntentModel, Vectors
from deskhand.domain.moves import Move
from deskhand.domain.recorded_reads import Calibration, ReadRecorder
from deskhand.domain.records import LogLine, Record

MAX_ROWS = 1_000
"""A source with more rows for one customer is refused, since a sum over some would be wrong."""

EventKey = tuple[str, str]
"""A tenant and an event id."""


@dataclass(frozen=True)
class Job:
    """An event, and its conversation as it stands."""

    event: AnyEvent
    conversation: Conversation
    reads: ReadRecorder = field(default_factory=ReadRecorder)


@dataclass(frozen=True)
class Approval:
    """A person approved or sent a reply that answered this question from this passage."""

    action_id: str
    customer_id: str | None
    doc_id: str
    doc_version: str
    passage: int
    question: str
    vector: Vectors
    thread_id: str | None = None
    """The conversation that it is erased with. Not read back."""


@dataclass(frozen=True)
class AnswerOutcome:
    """What a person made of the best passage for a message."""

    message: str
    """A digest of the message's id."""
    confidence: float
    """Before the tenant's calibration."""
    was_draft: bool
    is_right: bool
    """For a passage that was only suggested, false means no more than that it was not sent."""


@dataclass(frozen=True)
class ResolvedTicket:
    thread_id: str
    customer_id: str | None
    intent: str
    team: str
    vector: Vectors


@dataclass(frozen=True)
class ReviewedExample:
    """A ticket whose intent a person confirmed or corrected."""

    action_id: str
    thread_id: str
    customer_id: str | None
    email: str | None
    text: str
    intent: str
    is_correction: bool
    is_sample: bool
    held_out: bool
    """Never used for training, so that any two models can be compared on it."""


@dataclass(frozen=True)
class ActiveModel:
    version: int | None
    """Negative for a model of the playbooks' examples alone, which tenants share."""
    model: IntentModel | None


@dataclass(frozen=True)
class Lookup:
    """What a live source is asked. The identity never comes from the ticket's text."""

    tenant: str
    customer_id: str | None
    """Unset only when the `customers` source is asked who has a verified `email`."""
    email: str | None
    fields: Mapping[str, str]
    """Values that the customer typed, such as `order_id`. Not to be trusted."""
    timeout: float = 0
    """Seconds until Deskhand stops waiting."""

    @property
    def parameters(self) -> dict[str, str | None]:
        """The identity comes last, so that a field of the same name cannot replace it."""
        identity = {"tenant": self.tenant, "customer_id": self.customer_id, "email": self.email}
        return {**self.fields, **identity}


class RecordSource(Protocol):
    def fetch(self, lookup: Lookup) -> Iterable[Mapping[str, Any]]:
        """The rows that belong to this customer, each with an `id`. Called from many threads."""


class DocumentRepository(Protocol):
    def revisions(self, tenant: str) -> tuple[int, int]:
        """Counters that move when the docs, and the approvals, change."""

    def visible(
        self, tenant: str, audiences: Collection[str], ids: Collection[str]
    ) -> dict[str, str]:
        """The current version of each of these docs that such a reader may see."""

    def approvals(self, tenant: str, revision: int) -> list[Approval]:
        """The latest approvals of each doc, as of that revision."""


class Approvals(Protocol):
    def remember(self, tenant: str, approvals: Sequence[Approval]) -> None: ...

    def withdraw(self, tenant: str, action_id: str) -> None:
        """Stops using that reply's approval in searches."""


class AnswerOutcomes(Protocol):
    def record(self, tenant: str, outcome: AnswerOutcome, *, is_complaint: bool = False) -> None:
        """Once a message's answer has been right, it stays so, unless the customer complains."""


class Calibrations(Protocol):
    def current(self, tenant: str) -> Calibration | None:
        """None while the built-in calibration stands."""


class CustomerData(Protocol):
    def kinds(self, tenant: str, customer_id: str) -> list[str]: ...

    def records(self, tenant: str, customer_id: str, kind: str) -> list[Record]: ...

    def shared(self, tenant: str, kind: str, ids: Collection[str] | None) -> list[Record]:
        """The rows that have no owner: those with these ids, or all. At most `MAX_ROWS` + 1.

        Stages read them through `RecordFinder.shared`, which knows the kinds that are shared.
        """

    def customers_with_email(self, tenant: str, email: str) -> list[Record]: ...

    def belonging_to_others(
        self, tenant: str, customer_id: str | None, names: Collection[str]
    ) -> set[str]:
        """Those of these record ids and e-mail addresses that are another customer's."""

    def log_lines(
        self, tenant: str, customer_id: str, since: datetime, until: datetime
    ) -> list[LogLine]: ...


class PastTickets(Protocol):
    def similar(self, tenant: str, vectors: Vectors) -> list[list[SimilarTicket]]: ...


class Resolutions(Protocol):
    def add(self, tenant: str, tickets: Sequence[ResolvedTicket]) -> None: ...


class IntentModels(Protocol):
    def active(self, tenant: str) -> ActiveModel: ...

    def teams(self, tenant: str) -> frozenset[str]:
        """The teams named in the history that the active model learned from."""


class Policies(Protocol):
    def current(self, tenant: str) -> Policy: ...


class Grades(Protocol):
    def record(self, tenant: str, grades: Sequence[Grade], *, is_complaint: bool = False) -> None:
        """A later grade of an action replaces the earlier, but none replaces a complaint."""


class ReviewedExamples(Protocol):
    def add(self, tenant: str, example: ReviewedExample) -> None: ...


@dataclass(frozen=True)
class MoveCorrection:
    """A customer's message, and the move that a person says it made."""

    message: str
    thread_id: str
    customer_id: str | None
    text: str
    move: Move
    follows_summary: bool
    corrected_at: datetime


class MoveCorrections(Protocol):
    def latest(self, tenant: str) -> Sequence[MoveCorrection]: ...


class MoveCorrectionStore(Protocol):
    def add(self, tenant: str, correction: MoveCorrection) -> None: ...


@dataclass(frozen=True)
class Invocation:
    tenant: str
    customer_id: str
    workflow: str
    arguments: Mapping[str, Any]
    action_id: str
    thread_id: str
    request: str | None = None
    """The request within which the call is made only once. Set for a repeatable workflow alone."""

    @property
    def effect(self) -> str:
        """The same for equal calls, whichever ticket asks for them."""
        return digest(self.tenant, self.customer_id, self.workflow, dict(self.arguments))

    @property
    def key(self) -> str:
        """An idempotency key."""
        return digest(self.effect, self.request) if self.request else self.effect


CallState = Literal["done", "failed", "in_doubt"]


@dataclass(frozen=True)
class CallClaim:
    state: CallState
    """It is `in_doubt` from before the request until that has a clear answer."""
    claimed_at: datetime
    response: dict[str, JsonValue] | None = None


@dataclass(frozen=True)
class CallResult:
    state: CallState
    detail: str
    """Why it ended so."""
    response: dict[str, JsonValue] | None = None
    """The JSON object that a call which is done answered with, if any."""


class Workflows(Protocol):
    def invoke(self, invocation: Invocation) -> CallResult:
        """Makes one request."""


MAYBE_DONE_ALREADY: Final = Failure(
    check="restored",
    reason="the database was restored from a backup, and this may have been done since it",
)


@dataclass(frozen=True)
class Restore:
    """A restore from backup. What was sent after the backup is unknown, and must not be resent."""

    restored_at: datetime
    finished_at: datetime | None
    """When an operator said that every ticket since the backup had been published again."""

    def may_have_handled(self, written_at: datetime) -> bool:
        """Whether the workers before the restore may have seen a message written then."""
        return self.finished_at is None or written_at <= self.finished_at


class Controls(Protocol):
    def is_paused(self, tenant: str) -> bool: ...

    def last_restore(self) -> Restore | None: ...

    def has_called(self, tenant: str, thread_id: str, since: datetime) -> bool: ...

    def claim_of(self, invocation: Invocation) -> CallClaim | None:
        """The claim that this same action made earlier, if any."""

    def claim(
        self, invocation: Invocation, per_day: int, now: datetime
    ) -> Literal["claimed", "in_doubt", "duplicate", "over_limit"]:
        """Reserves the call. The request may be made only if the result is `claimed`."""

    def settle(self, invocation: Invocation, result: CallResult) -> None:
        """Stores the response with the state, so that a retry finds both or neither."""


class Threads(Protocol):
    def thread(self, tenant: str, thread_id: str) -> list[AnyEvent]:
        """A conversation's events, in the order in which they were stored."""


class EventLookup(Protocol):
    def find(self, keys: Collection[EventKey]) -> dict[EventKey, AnyEvent]: ...
