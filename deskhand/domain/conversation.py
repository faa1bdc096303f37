"""The state of a conversation: a fold over the events that the stages emit about it."""

from datetime import datetime
from typing import Any, Literal, Self, TypeVar

from deskhand.domain.actions import UNDELIVERED, Action, Assign, Call, Escalate, Priority, Reply
from deskhand.domain.base import Instant, Model
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import (
    Delivery,
    Fields,
    Interpretation,
    Request,
    Resolution,
    Signals,
    Verdict,
)
from deskhand.domain.reviews import Review, ReviewOutcome
from deskhand.domain.tickets import Customer
from deskhand.domain.util.strings import one_line

_REPLIES_REMEMBERED = 5
_NOTES_REMEMBERED = 20
_ENDINGS_REMEMBERED = 10
_MESSAGES_REMEMBERED = 10
_MESSAGE_LENGTH = 20_000
_NOTE_LENGTH = 5_000
_TITLE_LENGTH = 140

_Value = TypeVar("_Value")


class CustomerMessage(Model):
    written_at: Instant
    text: str


class Task(Model):
    """The customer's latest request, over however many messages it took."""

    message: str
    written_at: Instant
    requests: tuple[Request, ...]
    fields: Fields
    signals: Signals
    asked: tuple[str, ...] | None = None
    """The fields that our last delivered reply asked for. Empty when it asked what was meant."""
    questions: int = 0
    redone: bool = False
    """A person has had it drafted again."""
    earlier_at: Instant | None = None
    """When the first of the unanswered messages before it was written."""
    parts: tuple[CustomerMessage, ...] = ()
    """Its messages in the order written, if there are several. A late one is read among them."""

    @property
    def waiting_since(self) -> datetime:
        return min(self.earlier_at or self.written_at, self.messages[0].written_at)

    @property
    def messages(self) -> tuple[CustomerMessage, ...]:
        text = "\n".join(each.text for each in self.requests)
        return self.parts or (CustomerMessage(written_at=self.written_at, text=text),)


class Conversation(Model):
    status: Literal["open", "answered", "resolved"] = "open"
    title: str = ""
    requester: Customer | None = None
    task: Task | None = None
    opening: str | None = None
    """The first message, for a person to reply to when none was read as a request."""
    turn: int = 0
    """Counts the messages from either side, so that nobody replies without having read them."""
    team: str | None = None
    is_team_chosen: bool = False
    """A person chose the team, so no route changes it."""
    priority: Priority = "normal"
    deadline: Instant | None = None
    escalated: bool = False
    reason: str | None = None
    """That of the latest escalation."""
    with_agent: bool = False
    assignee: str | None = None
    replies: tuple[str, ...] = ()
    automatic_replies: int = 0
    notes: tuple[str, ...] = ()
    """Agents' private notes, kept so that no reply can repeat them."""
    calls: tuple[tuple[str, str], ...] = ()
    """The message and the workflow of each call that succeeded."""
    approved_reply: str | None = None
    """The confirmation that a person approved together with a call."""
    context: str | None = None
    """The id of the latest request's context event."""
    proposals: dict[str, Verdict] = {}
    """By type, what was first proposed for the latest request. Reviews grade these."""
    drafts: dict[str, Verdict] = {}
    """Actions that wait for a reviewer, by id."""
    endings: dict[str, str] = {}
    """By id, why each of the latest drafts no longer waits."""
    cleared: dict[str, str] = {}
    """By id, the fingerprint of each action that passed `verify` and has yet to take effect."""
    through: str | None = None
    """The last event that changed it."""

    @property
    def latest(self) -> str | None:
        return self.task.message if self.task else self.opening

    def is_latest(self, message: str) -> bool:
        return self.latest == message

    def has_newer_request(self, written_at: datetime) -> bool:
        """Whether a message written then has arrived late."""
        return self.task is not None and written_at < self.task.written_at

    def has_call_for(self, message: str) -> bool:
        return any(about == message for about, _ in self.calls)

    def after(self, event: AnyEvent) -> Self:
        changes = self._changes(event)
        return self.model_copy(update={**changes, "through": event.id}) if changes else self

    def _changes(self, event: AnyEvent) -> dict[str, Any]:
        match event.data:
            case Interpretation() as reading:
                return self._opened_by(reading) | self._after_message(reading)
            case Verdict() as verdict:
                return {"opening": self.opening or verdict.message, **self._after_verdict(verdict)}
            case Delivery() as delivery:
                return self._after_delivery(delivery)
            case ReviewOutcome(accepted=True, review=review):
                return self._after_review(review)
            case Resolution(team=team):
                ended = {"status": "resolved", "deadline": None, "is_team_chosen": False}
                return {"team": team, "drafts": {}, "automatic_replies": 0, **ended, **_UNCLAIMED}
        return {}

    def _opened_by(self, reading: Interpretation) -> dict[str, Any]:
        if self.title or reading.role == "agent_note":
            return {}
        title = one_line(reading.subject.strip() or reading.text, _TITLE_LENGTH)
        return {"title": title, "opening": self.opening or reading.message}

    def _after_message(self, reading: Interpretation) -> dict[str, Any]:
        if reading.role == "agent_reply" and self.has_newer_request(reading.written_at):
            still_open = {"status": self.status, "deadline": self.deadline}
            return self._replied_elsewhere(reading.text) | still_open
        if reading.role == "agent_reply":
            return {**self._replied_elsewhere(reading.text), "drafts": {}}
        if reading.role == "agent_note":
            return self._noted(reading.text)
        if reading.role != "request":
            return {}
        is_redone = reading.redone_for is not None
        task = Task(
            message=reading.message,
            written_at=reading.written_at,
            requests=reading.requests,
            fields=reading.fields,
            signals=reading.signals,
            questions=self.task.questions if self.task and reading.continues else 0,
            redone=is_redone,
            earlier_at=self.task.waiting_since if self.task and self.status == "open" else None,
        )
        if self.task and (reading.continues or is_redone):
            task = _continued(self.task, task, None if is_redone else reading.text)
        if is_redone:
            return {"task": task, "escalated": False}
        fresh: dict[str, Any] = {
            "drafts": {},
            "proposals": {},
            "context": None,
            "approved_reply": None,
        }
        sender = {"requester": reading.customer, "turn": self.turn + 1}
        return {"status": "open", "task": task, **sender, **fresh}

    def _after_verdict(self, verdict: Verdict) -> dict[str, Any]:
        action = verdict.action
        drafts, cleared = _without(self.drafts, action.id), _without(self.cleared, action.id)
        changes: dict[str, Any] = {"drafts": drafts, "cleared": cleared, **self._ending(verdict)}
        if action.status == "blocked":
            return changes
        is_current = self.task is None or self.is_latest(verdict.message)
        if action.status == "automatic" or verdict.approved_by:
            cleared[action.id] = action.fingerprint
        elif is_current:
            drafts[action.id] = verdict
        if is_current and not verdict.approved_by:
            changes["context"] = verdict.context or self.context
            if verdict.grant and not (self.task and self.task.redone):
                changes["proposals"] = {action.type: verdict, **self.proposals}
        if verdict.approved_by and isinstance(action, Reply | Call):
            changes["turn"] = self.turn + 1
        return changes | self._after_routing(action, verdict)

    def _ending(self, verdict: Verdict) -> dict[str, Any]:
        action = verdict.action
        if action.checks and (action.id in self.drafts or action.checks[0].check == "superseded"):
            why = action.checks[0].reason
        elif verdict.approved_by and action.id in self.drafts:
            why = f"{verdict.approved_by} has already approved it"
        else:
            return {}
        return {"endings": dict([*self.endings.items(), (action.id, why)][-_ENDINGS_REMEMBERED:])}

    def _after_routing(self, action: Action, verdict: Verdict) -> dict[str, Any]:
        """A route gives an owner at once: it is that team which reviews the ticket."""
        if isinstance(action, Assign | Escalate) and not verdict.approved_by:
            deadlines = [each for each in (self.deadline, action.deadline) if each]
            changes = {
                "team": self.team if self.is_team_chosen else action.team,
                "priority": action.priority,
                "deadline": min(deadlines, default=None),
            }
            if isinstance(action, Escalate):
                # The first reason says more than the reminder of a deadline that follows it.
                is_reminder = self.escalated and action.reason == "deadline"
                reason = self.reason if is_reminder else action.reason
                reopened = {"status": "open"} if action.reason == UNDELIVERED else {}
                return changes | {"escalated": True, "reason": reason, **reopened}
            return changes
        return {}

    def _after_delivery(self, delivery: Delivery) -> dict[str, Any]:
        action = delivery.action
        changes: dict[str, Any] = {"cleared": _without(self.cleared, action.id)}
        if isinstance(action, Call):
            changes["calls"] = (*self.calls, (delivery.message, action.workflow))
            changes["approved_reply"] = (
                action.then.text if action.then and delivery.approved_by else None
            )
        if not isinstance(action, Reply):
            return changes
        changes |= self._replied(action.text)
        if not delivery.approved_by:
            changes |= {"automatic_replies": self.automatic_replies + 1, "turn": self.turn + 1}
        is_latest = self.is_latest(delivery.message)
        # The customer still waits for the person who was promised, or for a later message's answer.
        is_waiting = action.purpose == "acknowledge" or self.escalated or not is_latest
        if is_waiting or self.status == "resolved":
            changes |= {"status": self.status, "deadline": self.deadline}
        if action.purpose == "clarify" and self.task and is_latest:
            asked = {"asked": action.asks, "questions": self.task.questions + 1}
            changes["task"] = self.task.model_copy(update=asked)
        return changes

    def _after_review(self, review: Review) -> dict[str, Any]:
        taken = {"with_agent": True, "assignee": review.reviewer}
        match review.decision:
            case "note":
                return self._noted(review.text or "")
            case "take_over":
                return taken
            case "reply":
                return {**taken, "escalated": False, "status": "open"}
            case "sent":
                return {**self._replied_elsewhere(review.text or ""), **taken}
            case "hand_back":
                return _UNCLAIMED
            case "correct":
                return self._corrected(review)
        return {}

    def _corrected(self, review: Review) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        if review.team:
            changes |= {"team": review.team, "is_team_chosen": True}
        if review.intent and self.task:
            requests = corrected(self.task.requests, review.intent)
            changes["task"] = self.task.model_copy(update={"requests": requests})
        return changes

    def _noted(self, text: str) -> dict[str, Any]:
        return {"notes": (*self.notes, text[:_NOTE_LENGTH])[-_NOTES_REMEMBERED:]}

    def _replied(self, text: str) -> dict[str, Any]:
        replies = (*self.replies, text)[-_REPLIES_REMEMBERED:]
        return {"status": "answered", "deadline": None, "replies": replies}

    def _replied_elsewhere(self, text: str) -> dict[str, Any]:
        taken = {"with_agent": True, "escalated": False, "turn": self.turn + 1}
        return self._replied(text) | taken


_UNCLAIMED: dict[str, Any] = {"escalated": False, "with_agent": False, "assignee": None}


def _continued(before: Task, task: Task, text: str | None) -> Task:
    """`text` is that of the message which was added, if one was."""
    parts = before.parts
    if text is not None:
        added = CustomerMessage(written_at=task.written_at, text=text[:_MESSAGE_LENGTH])
        parts = tuple(sorted([*before.messages, added], key=lambda each: each.written_at))
    if len(parts) > _MESSAGES_REMEMBERED:
        # The first usually says what is wanted, and the last ones correct it.
        parts = (parts[0], *parts[1 - _MESSAGES_REMEMBERED :])
    latest = max(before.written_at, task.written_at)
    return task.model_copy(update={"parts": parts, "written_at": latest})


def corrected(requests: tuple[Request, ...], intent: str) -> tuple[Request, ...]:
    """The requests, once a person has named the main one's intent."""
    main, *others = requests
    named = Request(text=main.text, intent=intent, confidence=1, confident=True)
    return named, *(each for each in others if each.intent != intent)


def _without(entries: dict[str, _Value], key: str) -> dict[str, _Value]:
    return {each: value for each, value in entries.items() if each != key}
