"""What is known about a conversation. The field names are stored, so they must not change."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel

from deskhand.domain.actions import Priority
from deskhand.domain.base import Instant, Model
from deskhand.domain.payloads import Fields, Request, Signals, Turn, Verdict
from deskhand.domain.tickets import Customer

_MAX_MESSAGES = 10
_MAX_MESSAGE_LENGTH = 20_000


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

    def continuing(self, previous: "Task", text: str | None) -> Self:
        """This task with the previous one's messages, and `text` if a new message came."""
        parts = previous.parts
        if text is not None:
            added = CustomerMessage(written_at=self.written_at, text=text[:_MAX_MESSAGE_LENGTH])
            parts = tuple(sorted([*previous.messages, added], key=lambda each: each.written_at))
        if len(parts) > _MAX_MESSAGES:
            # The first usually says what is wanted, and the last ones correct it.
            parts = (parts[0], *parts[1 - _MAX_MESSAGES :])
        latest = max(previous.written_at, self.written_at)
        return self.model_copy(update={"parts": parts, "written_at": latest})

    def asking(self, fields: tuple[str, ...]) -> Self:
        return self.model_copy(update={"asked": fields, "questions": self.questions + 1})

    def with_intent(self, intent: str) -> Self:
        """This task once a person has corrected the intent of its main request."""
        main, *others = self.requests
        corrected = Request(text=main.text, intent=intent, confidence=1, confident=True)
        requests = corrected, *(each for each in others if each.intent != intent)
        return self.model_copy(update={"requests": requests})


class ConversationState(BaseModel):
    """Mutable, so that transitions are type-checked assignments. Others use `Conversation`."""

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
    """The reason for the latest escalation."""
    with_agent: bool = False
    assignee: str | None = None
    replies: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()
    """What was last asked and answered, to search the docs with."""
    automatic_replies: int = 0
    notes: tuple[str, ...] = ()
    """Agents' private notes, kept so that no reply can repeat them."""
    calls: tuple[tuple[str, str], ...] = ()
    """The message id and the workflow name of each call that succeeded."""
    approved_reply: str | None = None
    """The confirmation that a person approved together with a call."""
    context: str | None = None
    """The id of the latest request's context event."""
    proposals: dict[str, Verdict] = {}
    """By action type, the first proposal for the latest request. Reviews grade these."""
    drafts: dict[str, Verdict] = {}
    """Actions that wait for a reviewer, by id."""
    endings: dict[str, str] = {}
    """By action id, why each of the latest drafts no longer waits for review."""
    cleared: dict[str, str] = {}
    """By id, the fingerprint of each action that passed `verify` and has yet to take effect."""
    through: str | None = None
    """The id of the last event that changed the conversation."""

    @property
    def latest(self) -> str | None:
        return self.task.message if self.task else self.opening

    def is_latest(self, message: str) -> bool:
        return self.latest == message

    def has_newer_request(self, written_at: datetime) -> bool:
        """Whether a message written at this time has arrived out of order."""
        return self.task is not None and written_at < self.task.written_at

    def has_call_for(self, message: str) -> bool:
        return any(about == message for about, _ in self.calls)
