"""Turns incoming tickets and reviews into events, masking secrets before they are stored."""

import base64
from datetime import datetime

from deskhand.domain.base import DEFAULT_TENANT, Model
from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent, derive_id, new_event
from deskhand.domain.payloads import DeadLetter
from deskhand.domain.reviews import MAX_VALUE_LENGTH, Review
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import Topic
from deskhand.text.redaction.masking import mask_secrets

MAX_MESSAGE_BYTES = 900_000
"""Under the 1 MB that a broker takes by default."""


def ticket_event(ticket: Ticket, now: datetime) -> AnyEvent:
    """Its id follows from the message, so the same message twice is one event."""
    # Masking takes seconds a megabyte, so what is too large is refused before it.
    check_size(len(ticket.model_dump_json().encode()))
    ticket = _masked(ticket)
    content = ticket.model_dump(mode="json", exclude_defaults=True)
    id = derive_id(ticket.tenant, ticket.conversation_id, ticket.message_id or content)
    key = (ticket.tenant, ticket.conversation_id)
    event = new_event(ticket, id=id, key=key, stage="intake", time=now)
    check_size(len(event.to_json().encode()))
    return event


def review_event(review: Review, origin: str, now: datetime) -> AnyEvent:
    values = {name: mask_secrets(text)[:MAX_VALUE_LENGTH] for name, text in review.values.items()}
    key = (review.tenant, review.thread_id or review.ticket_id)
    data = review.model_copy(update={**_masked_fields(review, "text", "reason"), "values": values})
    return new_event(data, id=derive_id(origin), key=key, stage="intake", time=now)


def dead_letter(
    topic: Topic, stage: str, reason: str, origin: str, raw: bytes | None
) -> DeadLetter:
    kept = raw and _masked_bytes(raw)
    return DeadLetter(
        topic=topic.name,
        stage=stage,
        reason=reason,
        origin=origin,
        original=None if kept is None else base64.b64encode(kept).decode(),
        masked=kept != raw,
    )


def unreadable_event(letter: DeadLetter, now: datetime, tenant: str = DEFAULT_TENANT) -> AnyEvent:
    id = derive_id(letter.origin, letter.original)
    return new_event(letter, id=id, key=(tenant, id), stage="intake", time=now)


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise InputError(f"the ticket is {size:,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")


def _masked(ticket: Ticket) -> Ticket:
    attachments = tuple(
        each.model_copy(update=_masked_fields(each, "name", "text")) for each in ticket.attachments
    )
    texts = _masked_fields(ticket, "text", "subject", "forwarded")
    return ticket.model_copy(update={**texts, "attachments": attachments})


def _masked_fields(model: Model, *names: str) -> dict[str, str]:
    """A placeholder can be longer than its secret, and the field's limit still has to hold."""
    masked = {}
    for name in names:
        if text := getattr(model, name):
            rules = type(model).model_fields[name].metadata
            limit = next(rule.max_length for rule in rules if hasattr(rule, "max_length"))
            masked[name] = mask_secrets(text)[:limit]
    return masked


def _masked_bytes(raw: bytes) -> bytes:
    """Bytes that are not UTF-8 come back unchanged."""
    text = raw.decode(errors="surrogateescape")
    masked = mask_secrets(text)
    try:
        return raw if masked == text else masked.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return masked.encode(errors="backslashreplace")
