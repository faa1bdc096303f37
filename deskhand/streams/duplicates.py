"""Tells a ticket that is delivered again from a new message that would get the same id.

A ticket's id follows from its `message_id`, or else from its content. Two new messages can still
clash: other words under a reused `message_id`, and the same words sent again after our reply.
"""

from collections.abc import Sequence
from datetime import datetime

from deskhand.domain.events import AnyEvent, derive_id
from deskhand.domain.payloads import Delivery
from deskhand.domain.reviews import ReviewOutcome
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.events import ticket_event
from deskhand.store.event_store import EventStore, key_of
from deskhand.text.email.message_parts import split_message


def without_id_clashes(
    event_store: EventStore, arrivals: Sequence[tuple[AnyEvent, datetime | None]]
) -> list[AnyEvent]:
    """The same events, where each new message has an id of its own that a redelivery gets too.

    Each comes with the time at which it was sent, if it may be a customer writing again.
    """
    known = event_store.find(
        [key_of(each) for each, _ in arrivals if isinstance(each.data, Ticket)]
    )
    events = []
    for event, sent_at in arrivals:
        first = known.setdefault(key_of(event), event)
        is_clash = first is not event and isinstance(event.data, Ticket)
        events.append(_resolve_clash(event_store, event, first, sent_at) if is_clash else event)
    return events


def _resolve_clash(
    event_store: EventStore, event: AnyEvent, first: AnyEvent, sent_at: datetime | None
) -> AnyEvent:
    ticket: Ticket = event.data
    if ticket.message_id:
        is_same = _is_same_sender(ticket, first.data) and _words(ticket) == _words(first.data)
        id = event.id if is_same else derive_id(event.id, ticket.customer.id, _words(ticket))
        return event.model_copy(update={"id": id})
    # An equal `created_at` proves that it is the same message.
    if sent_at is None or ticket.created_at or ticket.author == "agent" or ticket.private:
        return event
    thread = event_store.thread(*event.key)
    ids = [each.id for each in thread]
    since_first = thread[ids.index(first.id) :] if first.id in ids else []
    replies = [each.id for each in since_first if _is_reply(each) and each.time <= sent_at]
    if not replies:
        return event
    return ticket_event(ticket.model_copy(update={"repeated_after": replies[-1]}), event.time)


def _words(ticket: Ticket) -> list[list[str]]:
    """The words to compare, without spacing, quotes and signatures, in which copies may differ."""
    parts = split_message(ticket)
    texts = [parts.text.strip() or parts.subject, parts.material]
    return [each.split() for each in (*texts, *(e.text for e in ticket.attachments)) if each]


def _is_same_sender(one: Ticket, other: Ticket) -> bool:
    """A retry may add an id or address, but may not contradict one."""
    first, second = one.customer, other.customer
    if first.id and second.id:
        return first.id == second.id
    return not (first.email and second.email) or first.email.casefold() == second.email.casefold()


def _is_reply(event: AnyEvent) -> bool:
    match event.data:
        case Delivery(action=action):
            return action.type == "reply"
        case Ticket(author="agent", private=False):
            return True
        case ReviewOutcome(accepted=True, review=review):
            return review.decision == "sent"
    return False
