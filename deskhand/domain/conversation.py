"""The state of a conversation: a fold over the events that the stages emit about it."""

from typing import Any, Literal, Self, TypeVar

from deskhand.domain.actions import Action, Assign, Call, Escalate, Priority, Reply
from deskhand.domain.base import Instant, Model
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Delivery, Interpretation, Request, Resolution, Verdict
from deskhand.domain.reading import Fields, Signals
from deskhand.domain.tickets import Customer

_REPLIES_REMEMBERED = 5
_NOTES_REMEMBERED = 20
_NOTE_LENGTH = 5_000

_Value = TypeVar("_Value")


class Task(Model):
    """The customer's latest request, over however many messages it took."""

    message: str
    written_at: Instant
    requests: tuple[Request, ...]
    fields: Fields
    signals: Signals
    asked: tuple[str, ...] | None = None
    """The fields that our last reply asked for. Empty when it asked what was meant."""
    questions: int = 0


class Conversation(Model):
    status: Literal["open", "answered", "resolved"] = "open"
    requester: Customer | None = None
    task: Task | None = None
    team: str | None = None
    priority: Priority = "normal"
    deadline: Instant | None = None
    escalated: bool = False
    with_agent: bool = False
    replies: tuple[str, ...] = ()
    automatic_replies: int = 0
    notes: tuple[str, ...] = ()
    """Agents' private notes, kept so that no reply can repeat them."""
    calls: tuple[tuple[str, str], ...] = ()
    """The message and the workflow of each call that succeeded."""
    approved_reply: str | None = None
    """The confirmation that a person approved together with a call."""
    drafts: dict[str, Verdict] = {}
    """Actions that wait for a reviewer, by id."""
    cleared: dict[str, str] = {}
    """By id, the fingerprint of each action that passed `verify` and has yet to take effect."""

    def is_latest(self, message: str) -> bool:
        return self.task is not None and self.task.message == message

    def after(self, event: AnyEvent) -> Self:
        match event.data:
            case Interpretation() as reading:
                return self._with(**self._after_message(reading))
            case Verdict() as verdict:
                return self._with(**self._after_verdict(verdict))
            case Delivery() as delivery:
                return self._with(**self._after_delivery(delivery))
            case Resolution(team=team):
                closed = {"escalated": False, "with_agent": False, "deadline": None}
                return self._with(
                    status="resolved", team=team, drafts={}, automatic_replies=0, **closed
                )
        return self

    def _with(self, **changes: Any) -> Self:
        return self.model_copy(update=changes) if changes else self

    def _after_message(self, reading: Interpretation) -> dict[str, Any]:
        if reading.role == "agent_reply":
            return {
                **self._replied(reading.text),
                "with_agent": True,
                "escalated": False,
                "drafts": {},
            }
        if reading.role == "agent_note":
            return {"notes": (*self.notes, reading.text[:_NOTE_LENGTH])[-_NOTES_REMEMBERED:]}
        if reading.role != "request":
            return {}
        task = Task(
            message=reading.message,
            written_at=reading.written_at,
            requests=reading.requests,
            fields=reading.fields,
            signals=reading.signals,
            questions=self.task.questions if self.task and reading.continues else 0,
        )
        return {
            "status": "open",
            "requester": reading.customer,
            "task": task,
            "drafts": {},
            "approved_reply": None,
        }

    def _after_verdict(self, verdict: Verdict) -> dict[str, Any]:
        action = verdict.action
        drafts, cleared = _without(self.drafts, action.id), _without(self.cleared, action.id)
        if action.status == "blocked":
            return {"drafts": drafts, "cleared": cleared}
        if action.status == "automatic" or verdict.approved_by:
            cleared[action.id] = action.fingerprint
        elif self.task is None or self.is_latest(verdict.message):
            drafts[action.id] = verdict
        return {"drafts": drafts, "cleared": cleared, **self._after_passing(action, verdict)}

    def _after_passing(self, action: Action, verdict: Verdict) -> dict[str, Any]:
        """A route gives an owner at once: it is that team which reviews the ticket."""
        if isinstance(action, Assign | Escalate) and not verdict.approved_by:
            deadlines = [each for each in (self.deadline, action.deadline) if each]
            return {
                "team": action.team,
                "priority": action.priority,
                "deadline": min(deadlines, default=None),
                "escalated": self.escalated or isinstance(action, Escalate),
            }
        task = self.task if self.is_latest(verdict.message) else None
        if task and isinstance(action, Reply) and action.purpose == "clarify":
            return {"task": task.model_copy(update={"asked": action.asks})}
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
        changes["automatic_replies"] = self.automatic_replies + (not delivery.approved_by)
        if action.purpose == "acknowledge" or self.escalated:
            # The customer is still waiting for the person who was promised.
            changes |= {"status": self.status, "deadline": self.deadline}
        if action.purpose == "clarify" and self.task:
            changes["task"] = self.task.model_copy(update={"questions": self.task.questions + 1})
        return changes

    def _replied(self, text: str) -> dict[str, Any]:
        replies = (*self.replies, text)[-_REPLIES_REMEMBERED:]
        return {"status": "answered", "deadline": None, "replies": replies}


def _without(entries: dict[str, _Value], key: str) -> dict[str, _Value]:
    return {each: value for each, value in entries.items() if each != key}
