"""Learns which passage answers a question from what a person sent, or refused to send."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from deskhand.context.answers.confidence import DEFAULT_MODEL, AnswerSignals
from deskhand.context.search.query import Query
from deskhand.context.search.tenant_index import IndexCache, TenantIndex
from deskhand.context.search.terms import terms
from deskhand.domain.actions import Reply
from deskhand.domain.base import digest
from deskhand.domain.complaints import Complaint, first_complaint
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.events import AnyEvent, derive_id
from deskhand.domain.evidence import Candidate, Evidence, Profile
from deskhand.domain.grants import Grade
from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Context, Interpretation, Request, Verdict
from deskhand.domain.ports import (
    AnswerOutcome,
    AnswerOutcomes,
    Approval,
    Approvals,
    Job,
    Threads,
)
from deskhand.domain.reviews import Review
from deskhand.domain.util.strings import comparison_key
from deskhand.handlers.sent_passages import SentText
from deskhand.text.markup.markdown import clip
from deskhand.workspace.playbooks import answers_ticket
from deskhand.workspace.settings import Workspace

_MAX_QUESTION_LENGTH = 1_000
_MAX_REPLY_LENGTH = 10_000
_DOCS_COMPARED = 5
_EARLIER_QUESTIONS = 3
# A question with fewer terms than this could be about anything.
_MIN_TERMS_ALONE = 3


class _Asked(NamedTuple):
    """The message that a person replied to."""

    interpretation: Interpretation
    context: Context | None
    """None if the reply came so soon that the evidence has yet to be stored."""
    drafts: list[Reply]

    @property
    def profile(self) -> Profile:
        return self.context.profile if self.context else Profile()


class _Passage(NamedTuple):
    document: IndexedDocument
    position: int

    @property
    def text(self) -> str:
        return self.document.passages[self.position].text


@dataclass(frozen=True)
class AnswerLearner:
    workspace: Workspace
    threads: Threads
    indexes: IndexCache
    encoder: Encoder
    approvals: Approvals
    outcomes: AnswerOutcomes

    def from_reply(self, job: Job, reply: Reply, message: str) -> None:
        """For a reply that a person approved or wrote in Deskhand."""
        thread = self.threads.thread(*job.event.key)
        # This stage may be so far behind that the customer has already said that it did not help.
        has_failed = (complaint := first_complaint(thread)) and complaint.reply.id == reply.id
        if not (has_failed or _answers_incident(thread, reply)) and (
            asked := _asked(thread, message)
        ):
            self._learn(job, asked, reply)

    def from_text(self, job: Job, text: str, written_at: datetime) -> None:
        """For a reply that a person sent from elsewhere, which names no message and no doc."""
        thread = self.threads.thread(*job.event.key)
        if asked := _asked(thread, _latest_request(thread, job.event.id, written_at)):
            self._learn(job, asked, Reply(id=job.event.id, purpose="answer", text=text))

    def from_grade(self, job: Job, grade: Grade) -> None:
        """An edit is not judged here, but by the reply that it becomes."""
        if grade.type != "reply" or grade.finding == "edited":
            return
        thread = self.threads.thread(*job.event.key)
        verdicts = (each.data for each in thread if isinstance(each.data, Verdict))
        message = next((each.message for each in verdicts if each.action.id == grade.action_id), "")
        asked = _asked(thread, message)
        if asked and (answer := self._best_answer(asked)) and _was_drafted(answer, asked):
            self._record(job, asked, answer, is_right=grade.finding == "right")

    def from_complaint(self, job: Job, complaint: Complaint, thread: Sequence[AnyEvent]) -> None:
        """The question stops leading to the passage, and the confidence in it was misplaced."""
        reply = complaint.reply
        self.approvals.withdraw(job.event.tenant, reply.id)
        asked = _asked(thread, complaint.delivery.message)
        if asked and (answer := self._best_answer(asked)) and answer.source_id in reply.citations:
            self._record(job, asked, answer, is_right=False, is_complaint=True)

    def _learn(self, job: Job, asked: _Asked, reply: Reply) -> None:
        index, text = self.indexes.current(job.event.tenant), clip(reply.text, _MAX_REPLY_LENGTH)
        sent, source = SentText.of(text), _Sources(index, asked)
        is_unedited = any((e.id, e.text) == (reply.id, reply.text) for e in asked.drafts)
        is_draft = reply.id in {each.id for each in asked.drafts}
        # An edit may have put another passage in the place of the one that the draft cites.
        held = [] if is_unedited else source.suggested(sent) or source.searched(text, sent)
        passages = held or (source.cited(reply) if is_draft else [])
        by_doc = {each.document.info.id: each for each in reversed(passages)}
        if by_doc:
            approvals = [self._approval(job, asked, reply, each) for each in by_doc.values()]
            self.approvals.remember(job.event.tenant, approvals)
        if answer := self._best_answer(asked):
            is_right = answer.source_id in by_doc
            # An unsent draft has been graded already, so a further reply does not count against it.
            if is_right or is_draft or not _was_drafted(answer, asked):
                self._record(job, asked, answer, is_right=is_right)

    def _approval(self, job: Job, asked: _Asked, reply: Reply, passage: _Passage) -> Approval:
        """Of the ways to put the question, keeps the one that is nearest to the passage."""
        reading = asked.interpretation
        questions = [text for each in reading.requests for text in _wordings(each, reading)]
        vectors = self.encoder.encode_queries(questions)
        views = passage.document.views
        own = [at for at, view in enumerate(views) if view.passage == passage.position]
        own = [at for at in own if views[at].kind != "approved"]
        nearest = int((vectors @ passage.document.vectors[own].T).max(axis=1, initial=-1).argmax())
        return Approval(
            action_id=reply.id,
            customer_id=asked.profile.customer_id,
            doc_id=passage.document.info.id,
            doc_version=passage.document.version,
            passage=passage.position,
            question=questions[nearest],
            vector=vectors[nearest],
            thread_id=job.event.subject,
        )

    def _best_answer(self, asked: _Asked) -> Candidate | None:
        """With several requests, a verdict on the reply does not say which answer it is about."""
        if asked.context is None or len(asked.context.findings) > 1:
            return None
        [findings] = asked.context.findings
        plan = self.workspace.playbook(asked.interpretation.requests[0].intent).plan
        needs = {name for name, need in plan.items() if answers_ticket(need)}
        judged = (e for e in findings.candidates if e.signals.keys() == {*AnswerSignals._fields})
        return next((each for each in judged if each.need in needs), None)

    def _record(
        self,
        job: Job,
        asked: _Asked,
        answer: Candidate,
        *,
        is_right: bool,
        is_complaint: bool = False,
    ) -> None:
        outcome = AnswerOutcome(
            message=digest(asked.interpretation.message),
            confidence=DEFAULT_MODEL.confidence(AnswerSignals(**answer.signals)),
            was_draft=_was_drafted(answer, asked),
            is_right=is_right,
        )
        self.outcomes.record(job.event.tenant, outcome, is_complaint=is_complaint)


@dataclass(frozen=True)
class _Sources:
    """Finds a reply's passages among the docs as they are now."""

    index: TenantIndex
    asked: _Asked

    def suggested(self, sent: SentText) -> list[_Passage]:
        context = self.asked.context
        return self._current(sent.suggestions(context)) if context else []

    def searched(self, text: str, sent: SentText) -> list[_Passage]:
        """The longest passage that it holds. A short one may be a line that ends every article."""
        hits = self.index.search(Query(text), self.asked.profile.audiences, _DOCS_COMPARED)
        passages = (
            _Passage(e.document, at) for e in hits for at in range(len(e.document.passages))
        )
        held = [each for each in passages if sent.holds(each.text)]
        return sorted(held, key=lambda each: -len(each.text))[:1]

    def cited(self, reply: Reply) -> list[_Passage]:
        """What a draft rests on. A template or the language model may have reworded it."""
        findings = self.asked.context.findings if self.asked.context else ()
        used = [e for each in findings for e in each.suggestions if reply.cites(e)]
        used += [e for each in findings for e in each.evidence if e.source_id in reply.citations]
        return self._current(used)

    def _current(self, evidence: Sequence[Evidence]) -> list[_Passage]:
        found = self.index.index.read([each.source_id for each in evidence])
        documents = {(id, each.version): each for id, each in found.items()}
        return [
            _Passage(document, position)
            for each in evidence
            if (document := documents.get((each.source_id, each.version)))
            if isinstance(position := each.values.get("passage"), int)
            if position < len(document.passages)
        ]


def _wordings(request: Request, reading: Interpretation) -> Iterator[str]:
    """A follow-up goes with an earlier question. Alone, "How often?" would fit every topic."""
    text = clip(request.text, _MAX_QUESTION_LENGTH)
    asked = Query(text, reading.earlier).earlier_questions
    earlier = [
        each for each in asked if comparison_key(each).rstrip("…") not in comparison_key(text)
    ]
    yield from (f"{each} {text}" for each in reversed(earlier[-_EARLIER_QUESTIONS:]))
    if not earlier or len(set(terms(text))) >= _MIN_TERMS_ALONE:
        yield text


def _was_drafted(answer: Candidate, asked: _Asked) -> bool:
    return answer.kept and any(answer.source_id in each.citations for each in asked.drafts)


def _answers_incident(thread: Sequence[AnyEvent], reply: Reply) -> bool:
    """Such a reply says nothing about the passage that was found for this one ticket."""
    return any(
        isinstance(each.data, Review)
        and each.data.incident is not None
        and derive_id(each.id, reply.type) == reply.id
        for each in thread
    )


def _latest_request(thread: Sequence[AnyEvent], reply_id: str, written_at: datetime) -> str:
    """The customer may have written again by the time that the reply is learned from."""
    message = ""
    for event in thread:
        if event.id == reply_id:
            break
        data = event.data
        if isinstance(data, Interpretation) and data.role == "request":
            message = data.message if data.written_at <= written_at else message
    return message


def _asked(thread: Sequence[AnyEvent], message: str) -> _Asked | None:
    reading, context, drafts = None, None, []
    for data in (each.data for each in thread):
        match data:
            case Interpretation(role="request") if data.message == message:
                reading = data
            case Context() if data.interpretation.message == message:
                context = data
            case Verdict(action=Reply() as draft, approved_by=None) if (
                data.grant and data.message == message
            ):
                drafts.append(draft)
    return (
        _Asked(context.interpretation if context else reading, context, drafts) if reading else None
    )
