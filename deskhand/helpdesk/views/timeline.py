"""A conversation as a person reads it: the messages, and what people did about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from deskhand.domain.actions import Call, Reply
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Delivery, Interpretation, Undelivered
from deskhand.domain.reviews import Review, ReviewOutcome
from deskhand.domain.tickets import Ticket
from deskhand.helpdesk.views.formatting import plain

_DEEDS = {"take_over": "took over", "hand_back": "handed it back", "resolve": "resolved it"}


@dataclass(frozen=True)
class TimelineEntry:
    kind: Literal["customer", "reply", "note", "deed", "failure"]
    who: str
    time: datetime
    text: str
    ticket: Ticket | None = None
    has_quoted_concern: bool = False
    """The text that was set aside raised a concern, so the page shows it unfolded."""


def timeline_of(events: Sequence[AnyEvent]) -> list[TimelineEntry]:
    readings = {
        event.data.message: event.data for event in events if isinstance(event.data, Interpretation)
    }
    return [entry for event in events for entry in _entries(event, readings.get(event.id))]


def _entries(event: AnyEvent, reading: Interpretation | None) -> Iterator[TimelineEntry]:
    match event.data:
        case Ticket() as ticket:
            yield _message(ticket, ticket.created_at or event.time, reading)
        case Delivery(action=Reply(text=text), approved_by=reviewer):
            yield TimelineEntry("reply", reviewer or "Deskhand", event.time, text)
        case Delivery(action=Call(workflow=workflow), approved_by=reviewer):
            yield TimelineEntry("deed", reviewer or "Deskhand", event.time, f"ran {workflow}")
        case Undelivered(cause=cause, reason=reason):
            fate = "may not have" if cause == "in_doubt" else "has not"
            yield TimelineEntry(
                "failure", "Our reply", event.time, f"{fate} reached the customer: {reason}"
            )
        case ReviewOutcome(accepted=True, review=review):
            yield from _reviewed(review, event.time)


def _message(ticket: Ticket, time: datetime, reading: Interpretation | None) -> TimelineEntry:
    if ticket.private or ticket.author == "agent":
        return TimelineEntry(
            "note" if ticket.private else "reply", "An agent", time, ticket.text, ticket
        )
    sender = ticket.customer
    who = sender.name or sender.email or sender.id or "Anonymous"
    text = (reading and reading.text) or ticket.text
    return TimelineEntry(
        "customer", who, time, text, ticket, bool(reading and reading.quoted_concerns)
    )


def _reviewed(review: Review, time: datetime) -> Iterator[TimelineEntry]:
    if review.decision in ("note", "sent"):
        kind: Literal["note", "reply"] = "note" if review.decision == "note" else "reply"
        yield TimelineEntry(kind, review.reviewer, time, review.text or "")
    elif deed := _deed(review):
        yield TimelineEntry("deed", review.reviewer, time, deed)


def _deed(review: Review) -> str | None:
    if review.decision == "reject":
        return f"rejected a proposal: {review.reason or 'no reason given'}"
    if review.decision == "correct":
        changes = {"intent": review.intent, "team": review.team}
        return "set " + " and ".join(
            f"the {key} to {plain(to)}" for key, to in changes.items() if to
        )
    if review.override:
        return f"overrode a warning: {review.reason}"
    return _DEEDS.get(review.decision)
