"""Last checks that a reply, note or label from the outbox should still be sent."""

from datetime import datetime
from typing import NamedTuple

from deskhand.connectors.contract import Thread
from deskhand.domain.actions import Escalate, EscalationReason
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Delivery, DeliveryFailure, Verdict
from deskhand.domain.tickets import Ticket
from deskhand.store.repositories.remote_threads import ObservedThread


class PresendFailure(NamedTuple):
    cause: DeliveryFailure
    reason: str


def check_reply(
    reply: Delivery, decided_at: datetime, thread: Thread, answering: Ticket, known: ObservedThread
) -> PresendFailure | None:
    """Fails a reply if the thread has moved on since the message that it answers."""
    ids = [each.id for each in thread.messages]
    place = ids.index(answering.id) if answering.id in ids else -1
    later = thread.messages[place + 1 :]
    unread = [
        each
        for each in later
        if each.author != "us" and not (each.private or each.automated)
        # Whoever approved it could read all that had been taken in by then.
        if not reply.approved_by or each.id not in known.seen or known.seen[each.id] > decided_at
    ]
    if any(each.author == "agent" for each in unread):
        # Whoever approved it was told that it would go, and has to learn that it did not.
        return PresendFailure(
            "withheld" if reply.approved_by else "answered", "an agent replied first"
        )
    if unread:
        return PresendFailure("withheld", "the customer wrote again before it could go")
    if thread.is_solved and not reply.approved_by:
        return PresendFailure("answered", "an agent solved the ticket first")
    if place >= 0 and answering.customer.verified and not thread.messages[place].sender.verified:
        # It may hold account data, and would go to whoever the ticket now belongs to.
        return PresendFailure("withheld", "the ticket's customer has changed")
    return None


def should_skip(
    data: Delivery | Verdict, conversation: Conversation, thread: Thread, known: ObservedThread
) -> bool:
    """Whether a note or label is out of date, or would intrude on an agent's work."""
    action = data.action
    if isinstance(data, Verdict):
        is_stale = action.id not in conversation.drafts
    elif data.approved_by or (
        isinstance(action, Escalate) and action.reason == EscalationReason.UNDELIVERED
    ):
        return False
    else:
        is_stale = False
    has_just_replied = any(
        each.author == "agent" and not each.private and each.id not in known.seen
        for each in thread.messages
    )
    return is_stale or has_just_replied or conversation.with_agent or thread.is_solved
