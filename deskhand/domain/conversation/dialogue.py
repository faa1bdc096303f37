"""The dialogue state: the open requests, the topic, what was delivered, and what awaits a yes."""

from datetime import datetime, timedelta
from typing import Any, Self

from deskhand.domain.actions import Reply
from deskhand.domain.base import Instant, Model
from deskhand.domain.moves import Confirmation, DeliveredAnswer, Question, Utterance
from deskhand.domain.payloads import Delivery, Request, Signals, Topic
from deskhand.domain.util.strings import comparison_key

_SUMMARY_LIFETIME = timedelta(days=7)


class Dialogue(Model):
    message: str
    """The customer's latest message that wanted something."""
    written_at: Instant
    waiting_since: Instant
    """When the first of the messages that are still unanswered was written."""
    requests: tuple[Request, ...]
    """What that message is about, the main one first. Each has its own `fields`."""
    open: tuple[str, ...]
    """The ids of those that are neither answered nor withdrawn."""
    signals: Signals
    question: Question | None = None
    """What our last delivered reply asked, until the customer writes again."""
    asked_at: Instant | None = None
    consent: Confirmation | None = None
    """The call that the latest message said yes to. Making the call uses it up."""
    last_answer: DeliveredAnswer | None = None
    topic: Topic = {}
    is_withdrawn: bool = False
    """The customer has since taken that message back."""
    redone: bool = False
    """A person has had it drafted again."""

    @property
    def intent(self) -> str:
        return self.requests[0].intent

    @property
    def open_requests(self) -> tuple[Request, ...]:
        return tuple(each for each in self.requests if each.id in self.open)

    @property
    def started_at(self) -> datetime:
        return min(each.written_at or self.written_at for each in self.requests)

    def question_before(self, written_at: datetime) -> Question | None:
        """A yes is no answer to a summary that had yet to go out, or that is long forgotten."""
        age = written_at - (self.asked_at or written_at)
        is_fresh = timedelta() <= age <= _SUMMARY_LIFETIME
        return None if self.question and self.question.confirms and not is_fresh else self.question

    def with_intent(self, intent: str) -> Self:
        """The dialogue once a person has corrected the intent of its main request."""
        main, *others = self.requests
        certain = {"confidence": 1, "confident": True, "runner_up": None, "team": None}
        corrected = main.model_copy(update={"intent": intent, "move": "request", **certain})
        requests = corrected, *(each for each in others if each.intent != intent)
        return self.model_copy(update={"requests": requests})

    def after_reply(self, delivery: Delivery, reply: Reply, at: datetime) -> Self:
        """The dialogue once a reply to its latest message has reached the customer."""
        changes: dict[str, object] = {"topic": self.topic | reply.values}
        pending = reply.pending
        if reply.purpose == "clarify":
            question = _as_delivered(reply)
            pending = pending or self.open
            requests = tuple(
                each.model_copy(update={"asked": (*each.asked, question)})
                if each.id == question.request
                else each
                for each in self.requests
            )
            changes |= {"question": question, "asked_at": at, "requests": requests}
        if reply.purpose != "acknowledge" and set(self.open) - set(pending):
            changes["open"] = pending
            changes["last_answer"] = DeliveredAnswer(
                action_id=reply.id,
                context=delivery.context,
                citations=reply.citations,
                text=reply.text,
            )
        return self.model_copy(update=changes)


def _as_delivered(reply: Reply) -> Question:
    """A reviewer may have edited the reply, and the customer can answer only what they read."""
    question = reply.question or Question(asks=reply.asks)
    if question.confirms and comparison_key(question.confirms.summary) not in comparison_key(
        reply.text
    ):
        return question.model_copy(update={"confirms": None})
    return question


def from_stored_task(task: dict[str, Any], status: str) -> Dialogue:
    """Conversations that were stored before there was a dialogue state hold a `task`."""
    asked, parts = task.get("asked"), task.get("parts") or []
    question = None if asked is None else Question(asks=asked)
    started_at = parts[0]["written_at"] if parts else task["written_at"]
    earlier = (question or Question(),) * task.get("questions", 0)
    more = {"fields": task["fields"], "written_at": started_at, "asked": earlier}
    return Dialogue(
        message=task["message"],
        written_at=task["written_at"],
        waiting_since=task.get("earlier_at") or started_at,
        requests=tuple(Request.model_validate(each | more) for each in task["requests"]),
        open=("",) if status == "open" or question else (),
        signals=task["signals"],
        question=question,
        redone=task.get("redone", False),
    )


def utterances(request: Request, default_time: datetime) -> tuple[Utterance, ...]:
    """All that the customer has said about a request, the opening words first."""
    opening = Utterance(
        text=request.text,
        move=request.move,
        written_at=request.written_at or default_time,
        ruled_out=request.ruled_out,
    )
    return opening, *request.follow_ups
