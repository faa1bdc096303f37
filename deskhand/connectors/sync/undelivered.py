"""Tells the stages that a reply which they let go has not reached the customer."""

from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.domain.events import derive_id, new_event
from deskhand.domain.payloads import Delivery, DeliveryFailure, Undelivered
from deskhand.store.outbox import OutboxItem

_LONGEST_REASON = 300


def report(
    line: ActiveConnection, dispatch: OutboxItem, cause: DeliveryFailure, reason: str
) -> None:
    """Safe to repeat. Only a reply is reported, so a failed report cannot raise another."""
    key = (line.tenant, dispatch.event_id)
    event = line.event_store.find([key]).get(key)
    if event and isinstance(sent := event.data, Delivery) and sent.action.type == "reply":
        data = Undelivered(
            **sent.about, action_id=sent.action.id, cause=cause, reason=reason[:_LONGEST_REASON]
        )
        id, now = derive_id(dispatch.mark, cause, dispatch.waiting_since), line.clock()
        line.publisher.add(
            [new_event(data, id=id, key=event.key, stage="dispatch", time=now, cause=event.id)]
        )


def report_bounce(line: ActiveConnection, mark: str, reason: str) -> bool:
    """Says whether the mark is that of one of our replies."""
    if (dispatch := line.outbox.reply(mark)) is None:
        return False
    report(line, dispatch, "bounced", reason)
    line.outbox.end(dispatch, "failed", f"it bounced: {reason[:_LONGEST_REASON]}")
    return True
