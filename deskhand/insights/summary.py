"""Folds a conversation's events into the summary that the insights are built from."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from deskhand.domain.actions import Classify, Escalate, EscalationReason, Reply
from deskhand.domain.base import digest
from deskhand.domain.complaints import first_complaint
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent
from deskhand.domain.evidence import Conflict, Findings
from deskhand.domain.grants import Grade, GradeResult
from deskhand.domain.models import OUT_OF_SCOPE, LlmCall
from deskhand.domain.moves import PLEASANTRIES
from deskhand.domain.payloads import Context, Delivery, Interpretation, Request, Verdict
from deskhand.domain.reviews import ReviewOutcome
from deskhand.insights.resolution import RequestFacts, with_episode

Answered = Literal["automatic", "approved", "edited", "written"]

# The encoder reads no more than this anyway.
_QUESTION_LENGTH = 2_000


@dataclass(frozen=True)
class AskedQuestion:
    id: str
    asked_at: datetime
    text: str
    sender: str
    customer_id: str | None
    is_unanswered: bool
    request_id: str
    intent: str


@dataclass(frozen=True)
class DocConflict:
    docs: tuple[str, ...]
    met_at: datetime
    stored_at: datetime
    conflict: Conflict


@dataclass(frozen=True)
class DocReview:
    action_id: str
    doc_id: str
    doc_version: str
    reviewed_at: datetime
    finding: GradeResult
    reason: str


@dataclass(frozen=True)
class DocUse:
    action_id: str
    doc_id: str
    used_at: datetime


@dataclass(frozen=True)
class DocComplaint:
    doc_id: str
    doc_version: str
    complained_at: datetime
    team: str | None
    intent: str


@dataclass
class Summary:
    conversation: Conversation = field(default_factory=Conversation)
    opened_at: datetime | None = None
    """None while only machines and agents have written, which does not count as a ticket."""
    answered: Answered | None = None
    reply_seconds: float | None = None
    is_auto_classified: bool | None = None
    was_late: bool = False
    grades: dict[str, Grade] = field(default_factory=dict)
    """The latest for each action that counts towards an error rate."""
    questions: dict[str, AskedQuestion] = field(default_factory=dict)
    conflicts: dict[tuple[str, ...], DocConflict] = field(default_factory=dict)
    requests: dict[str, RequestFacts] = field(default_factory=dict)
    doc_reviews: dict[tuple[str, str], DocReview] = field(default_factory=dict)
    doc_uses: dict[tuple[str, str], DocUse] = field(default_factory=dict)
    spending: dict[datetime, tuple[int, float]] = field(default_factory=dict)
    """Tokens and cost, by the hour."""
    _events: list[AnyEvent] = field(default_factory=list)
    _contexts: dict[str | None, Context] = field(default_factory=dict)
    _drafts: dict[str, Reply] = field(default_factory=dict)
    _draft_contexts: dict[str, Context | None] = field(default_factory=dict)

    def add(self, event: AnyEvent, stored_at: datetime) -> None:
        """Takes the conversation's next event."""
        time = event.time
        match event.data:
            case Interpretation(role="agent_reply", written_at=time):
                self._add_reply("written", time)
            case Interpretation(role="request", written_at=written_at):
                self.opened_at = self.opened_at or written_at
            case Context() as context:
                self._contexts[event.id] = context
                self._add_questions(context)
                self._add_conflicts(context, stored_at)
            case Verdict() as verdict:
                self._add_verdict(verdict, time)
            case Delivery(action=Reply() as reply) if reply.purpose != "acknowledge":
                self._add_reply(self._reply_source(reply, event.data.approved_by), time)
                self._add_uses(reply, self._contexts.get(event.data.context), time)
            case ReviewOutcome(accepted=True) as outcome:
                self._add_review(outcome, time)
            case LlmCall() as call:
                self._add_llm_call(call, time)
        due, episode = self.conversation.deadline, self.conversation.episode
        self.conversation = self.conversation.after(event)
        self.requests = with_episode(self.requests, episode, self.conversation.episode)
        self._events.append(event)
        if due and self.conversation.deadline is None and time > due:
            self.was_late = True

    def findings(self, type: str) -> list[GradeResult]:
        """A reply that a reviewer took as it stood was wrong after all if it did not help."""
        complaint = first_complaint(self._events) if self.grades else None
        failed = complaint.reply.id if complaint else None
        return [
            "rejected" if id == failed and each.finding == "right" else each.finding
            for id, each in self.grades.items()
            if each.type == type
        ]

    @property
    def doc_complaints(self) -> list[DocComplaint]:
        complaint = first_complaint(self._events)
        context = complaint and self._contexts.get(complaint.delivery.context)
        if not (complaint and context):
            return []
        request, at = context.interpretation.requests[0], complaint.reading.written_at
        facts = self.requests.get(request.id)
        team, intent = (facts.team, facts.intent) if facts else (None, request.intent)
        cited = _cited_docs(complaint.reply, context).items()
        return [DocComplaint(id, version, at, team, intent) for id, version in cited]

    def is_out_of_scope(self, question: AskedQuestion) -> bool:
        """A reviewer may have corrected its request's intent since."""
        return self.requests.get(question.request_id, question).intent == OUT_OF_SCOPE

    def _add_questions(self, context: Context, *, had_no_answer: bool = False) -> None:
        interpretation, questions = context.interpretation, self.questions
        if interpretation.role != "request":
            return
        customer, customer_id = interpretation.customer, context.profile.customer_id
        sender = customer_id or (customer.email or "").lower() or customer.id
        # These go to a person whatever the docs say.
        is_for_docs = not interpretation.signals.concerns
        for request, findings in zip(interpretation.requests, context.findings, strict=False):
            if request.move in PLEASANTRIES:
                continue
            id, text = digest(request.text), request.text[:_QUESTION_LENGTH]
            question = AskedQuestion(
                id=id,
                asked_at=interpretation.written_at,
                text=text,
                sender=digest(sender or ["thread", interpretation.thread_id]),
                customer_id=customer_id,
                is_unanswered=is_for_docs and _lacks_docs(findings, had_no_answer),
                request_id=request.id,
                intent=request.intent,
            )
            if earlier := questions.get(id):
                question = replace(question, asked_at=earlier.asked_at)
            elif interpretation.continues:
                self._drop_partial_questions(request)
            questions[id] = question

    def _drop_partial_questions(self, request: Request) -> None:
        """A request that took several messages is asked once, in its fullest form."""
        for id in [id for id, each in self.questions.items() if request.text.startswith(each.text)]:
            del self.questions[id]

    def _add_conflicts(self, context: Context, stored_at: datetime) -> None:
        for conflict in (each for findings in context.findings for each in findings.conflicts):
            # Docs for different regions or plans are meant to differ.
            if conflict.settled_by != "applicability":
                docs = tuple(sorted(conflict.statements))
                self.conflicts[docs] = DocConflict(docs, context.as_of, stored_at, conflict)

    def _add_verdict(self, verdict: Verdict, time: datetime) -> None:
        action = verdict.action
        if isinstance(action, Escalate):
            # A message that could not be read reaches a person this way, and is a ticket too.
            self.opened_at = self.opened_at or time
            if action.reason == EscalationReason.NO_ANSWER and (
                context := self._contexts.get(verdict.context)
            ):
                self._add_questions(context, had_no_answer=True)
        elif isinstance(action, Classify) and self.is_auto_classified is None:
            self.is_auto_classified = action.status == "automatic"
        elif isinstance(action, Reply) and not verdict.approved_by:
            self._drafts.setdefault(action.id, action)
            self._draft_contexts.setdefault(action.id, self._contexts.get(verdict.context))

    def _reply_source(self, reply: Reply, approved_by: str | None) -> Answered:
        if not approved_by:
            # A call's confirmation goes out by itself, but a person may have approved both.
            is_approved = reply.text == self.conversation.approved_reply
            return "approved" if is_approved else "automatic"
        if draft := self._drafts.get(reply.id):
            return "approved" if draft.text.split() == reply.text.split() else "edited"
        return "written"

    def _add_reply(self, how: Answered, time: datetime) -> None:
        if self.opened_at and self.answered is None:
            self.answered = how
            self.reply_seconds = max((time - self.opened_at).total_seconds(), 0)

    def _add_uses(self, reply: Reply, context: Context | None, time: datetime) -> None:
        for id in _cited_docs(reply, context) if context else ():
            self.doc_uses[reply.id, id] = DocUse(reply.id, id, time)

    def _add_review(self, outcome: ReviewOutcome, time: datetime) -> None:
        self.grades |= {each.action_id: each for each in outcome.grades if _is_countable(each)}
        grades = [each for each in outcome.grades if each.type == "reply"]
        if outcome.review.decision == "sent":
            is_ours = any(each.finding == "right" for each in grades)
            self._add_reply("approved" if is_ours else "written", time)
        review = outcome.review
        findings: dict[str, GradeResult] = {}
        if review.action_id and review.decision in ("approve", "reject"):
            # A ticket's second draft earns no grade, but its review still says how the doc did.
            taken: GradeResult = "right" if review.text is None else "edited"
            findings[review.action_id] = "rejected" if review.decision == "reject" else taken
        for action_id, finding in (findings | {e.action_id: e.finding for e in grades}).items():
            draft, context = self._drafts.get(action_id), self._draft_contexts.get(action_id)
            for id, version in _cited_docs(draft, context).items() if draft and context else ():
                self.doc_reviews[action_id, id] = DocReview(
                    action_id, id, version, time, finding, review.reason
                )

    def _add_llm_call(self, call: LlmCall, time: datetime) -> None:
        hour = time.replace(minute=0, second=0, microsecond=0)
        tokens, cost = self.spending.get(hour, (0, 0.0))
        more = call.input_tokens + call.output_tokens
        self.spending[hour] = tokens + more, cost + call.cost


def _is_countable(grade: Grade) -> bool:
    """Leaves out the grades that would skew an error rate.

    Automatic actions are reviewed mostly when they are wrong, and holding replies are rarely wrong.
    """
    return grade.grant.mode != "automatic" and grade.grant.kind != "holding"


def _lacks_docs(findings: Findings, had_no_answer: bool) -> bool:
    """Docs that are optional were needed after all when none of a playbook's rules applied."""
    docs = [each for each in findings.plan if each.source == "docs"]
    needed = {each.need for each in docs if each.required or had_no_answer}
    lacking = {each.need for each in findings.missing if each.cause in ("not_found", "stale")}
    return bool(needed & lacking)


def _cited_docs(draft: Reply, context: Context) -> dict[str, str]:
    return {
        each.source_id: each.version
        for each in context.evidence_with(draft.citations)
        if each.kind == "doc" and each.source_id in draft.citations
    }
