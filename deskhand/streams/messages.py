"""Reads a Kafka record as one of our events."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import ValidationError

from deskhand.connectors.files.ticket_fields import read_ticket
from deskhand.domain.base import digest
from deskhand.domain.errors import InputError, describe
from deskhand.domain.events import AnyEvent, parse_event
from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import REVIEWS, TICKETS, Topic
from deskhand.handlers.envelopes import RawMessage, Unwrapped, read_json, unwrap
from deskhand.handlers.intake import check_size, review_event, ticket_event


@dataclass(frozen=True)
class Message:
    topic: Topic
    partition: int
    offset: int
    timestamp: float
    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()

    @property
    def raw(self) -> RawMessage:
        headers = {
            name.lower(): value.decode(errors="replace") for name, value in self.headers if value
        }
        return RawMessage(self.value, self.key, headers)

    @property
    def origin(self) -> str:
        # Offsets start again when a topic is made anew, so they alone do not name a record.
        stamp = digest(self.timestamp, (self.value or b"")[:4096].hex())[:8]
        return f"{self.topic.name}, partition {self.partition}, offset {self.offset} ({stamp})"

    @property
    def sent_at(self) -> datetime | None:
        return datetime.fromtimestamp(self.timestamp, UTC) if self.timestamp > 0 else None


def read_event(topic: Topic, raw: RawMessage, origin: str, now: datetime) -> AnyEvent:
    """`origin` is the same on every redelivery of this message, and on no other."""
    try:
        if topic is TICKETS:
            return _read_ticket(raw, origin, now)
        if topic is REVIEWS:
            return _read_review(raw, origin, now)
        event = parse_event(read_json(raw.value))
    except ValidationError as error:
        raise InputError(describe(error)) from None
    if event.topic is not topic:
        raise InputError(f"an event of type {event.type} does not belong on {topic.name}")
    return event


def dated(event: AnyEvent, message: Message) -> AnyEvent:
    """Gives an undated ticket its record's time, which keeps its order across partitions.

    The event's id stays as it is, so that a producer's retry is still the same message.
    """
    if not isinstance(ticket := event.data, Ticket) or ticket.created_at:
        return event
    # One of our own may have waited in Postgres for the broker to come back.
    is_ours = is_our_own(message.raw)
    time = parse_event(read_json(message.value)).time if is_ours else message.sent_at
    return event.model_copy(update={"data": ticket.model_copy(update={"created_at": time})})


def is_our_own(raw: RawMessage) -> bool:
    """Whether Deskhand published it, having read it from a file, a connection or the API."""
    envelope = read_json(raw.value)
    return envelope.get("source") == "deskhand/intake" and "specversion" in envelope


def _read_ticket(raw: RawMessage, origin: str, now: datetime) -> AnyEvent:
    check_size(len(raw.value or b""))
    opened = unwrap(TICKETS, raw)
    if is_our_own(raw):
        return ticket_event(Ticket.model_validate(opened.fields_with_tenant), now)
    ticket = read_ticket(opened, f"T-{digest(origin)[:12]}")
    _check_key(opened, ticket)
    return ticket_event(ticket, now)


def _check_key(opened: Unwrapped, ticket: Ticket) -> None:
    """Our keys are TENANT/THREAD, but a producer's own may look the same, so none is guessed."""
    prefix, _, thread = str(opened.key).partition("/")
    if not opened.tenant and thread == ticket.conversation_id and prefix != ticket.tenant:
        raise InputError(f"its key names the tenant {prefix[:70]!r}; give it a `tenant` field")


def _read_review(raw: RawMessage, origin: str, now: datetime) -> AnyEvent:
    """The helpdesk's reviews are stored before they are published, and must be recognised."""
    opened, is_stored = unwrap(REVIEWS, raw), is_our_own(raw)
    if opened.is_deletion:
        raise InputError("it deletes a row, and a review cannot be taken back")
    event = review_event(Review.model_validate(opened.fields_with_tenant), origin, now)
    if not is_stored:
        return event
    return event.model_copy(update={"id": parse_event(read_json(raw.value)).id})
