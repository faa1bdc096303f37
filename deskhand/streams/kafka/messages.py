"""Reads a Kafka record as one of our events."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from deskhand.domain.base import DEFAULT_TENANT, digest
from deskhand.domain.errors import InputError, describe
from deskhand.domain.events import AnyEvent, parse_event
from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import REVIEWS, TICKETS, Topic
from deskhand.handlers.intake.dates import as_instant, parse_moment
from deskhand.handlers.intake.envelopes import RawMessage, read_json, tenant_named, unwrap
from deskhand.handlers.intake.events import check_size, review_event, ticket_event
from deskhand.handlers.intake.skipped_rows import without_options
from deskhand.handlers.intake.ticket_fields import read_ticket


@dataclass(frozen=True)
class KafkaMessage:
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
    def place(self) -> tuple[str, int, int]:
        return self.topic.name, self.partition, self.offset

    @property
    def tenant(self) -> str:
        return tenant_named(self.topic, self.raw) or DEFAULT_TENANT

    @property
    def key_prefix(self) -> str | None:
        """Our keys are TENANT/THREAD, so this may be the tenant of a message that names none."""
        prefix, slash, _ = (self.key or b"").decode(errors="replace").partition("/")
        # A key that the message also holds is its own id, such as a doc's path.
        is_own_id = b'"%s"' % (self.key or b"") in (self.value or b"")
        is_candidate = slash and self.topic.inbound and prefix.isprintable() and not is_own_id
        return prefix if is_candidate and tenant_named(self.topic, self.raw) is None else None

    @property
    def origin(self) -> str:
        # Offsets restart when a topic is recreated, so they alone do not identify a record.
        stamp = digest(self.timestamp, (self.value or b"")[:4096].hex())[:8]
        return f"{self.topic.name}, partition {self.partition}, offset {self.offset} ({stamp})"

    @property
    def sent_at(self) -> datetime | None:
        return datetime.fromtimestamp(self.timestamp, UTC) if self.timestamp > 0 else None


KnownTenants = Callable[[set[str]], Collection[str]]
"""Says which of these names are those of tenants."""


def with_tenants_from_keys(
    messages: Sequence[KafkaMessage], known_tenants: KnownTenants
) -> Sequence[KafkaMessage]:
    """Takes the tenant from a key's prefix, if it exists: other keys may look like ours."""
    prefixes = [each.key_prefix for each in messages]
    if not (names := set(filter(None, prefixes))):
        return messages
    tenants = known_tenants(names)
    return [
        replace(each, headers=[*each.headers, ("tenant", prefix.encode())])
        if prefix and prefix in tenants
        else each
        for each, prefix in zip(messages, prefixes, strict=True)
    ]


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
    except InputError as error:
        raise InputError(without_options(str(error))) from None
    if event.topic is not topic:
        raise InputError(f"an event of type {event.type} does not belong on {topic.name}")
    return event


def with_send_time(event: AnyEvent, message: KafkaMessage) -> AnyEvent:
    """Gives a review, or an undated ticket, the time at which it was sent.

    That keeps a conversation's order across partitions, and shows what is older than a restore.
    The event's id stays as it is, so that a producer's retry is still the same message.
    """
    if not (event.topic is REVIEWS or (event.topic is TICKETS and not event.data.created_at)):
        return event
    # One of our own may have waited in Postgres for the broker to come back.
    is_ours = is_our_own(message.raw)
    time = parse_event(read_json(message.value)).time if is_ours else message.sent_at
    if event.topic is REVIEWS:
        return event.model_copy(update={"time": min(time or event.time, event.time)})
    return event.model_copy(update={"data": event.data.model_copy(update={"created_at": time})})


def is_our_own(raw: RawMessage) -> bool:
    """Whether Deskhand published it, having read it from a file, a connection or the API."""
    envelope = read_json(raw.value)
    return envelope.get("source") == "deskhand/intake" and "specversion" in envelope


def _read_ticket(raw: RawMessage, origin: str, now: datetime) -> AnyEvent:
    check_size(len(raw.value or b""))
    unwrapped = unwrap(TICKETS, raw)
    if is_our_own(raw):
        return ticket_event(Ticket.model_validate(_with_date(unwrapped.fields_with_tenant)), now)
    return ticket_event(read_ticket(unwrapped, f"T-{digest(origin)[:12]}"), now)


def _with_date(fields: dict[str, Any]) -> dict[str, Any]:
    """A dead letter may have been edited, so its date is read in every spelling that we accept."""
    if not (given := fields.get("created_at")):
        return fields
    try:
        return fields | {"created_at": as_instant(parse_moment(given, None))}
    except ValueError as error:
        raise InputError(f"created_at: {error}") from None


def _read_review(raw: RawMessage, origin: str, now: datetime) -> AnyEvent:
    """The helpdesk's reviews are stored before they are published, and must be recognised."""
    unwrapped, is_stored = unwrap(REVIEWS, raw), is_our_own(raw)
    if unwrapped.is_deletion:
        raise InputError("it deletes a row, and a review cannot be taken back")
    event = review_event(Review.model_validate(unwrapped.fields_with_tenant), origin, now)
    if not is_stored:
        return event
    return event.model_copy(update={"id": parse_event(read_json(raw.value)).id})
