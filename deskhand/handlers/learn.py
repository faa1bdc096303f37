"""learn: remembers what reviewers made of actions, and where tickets were resolved."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import Reply
from deskhand.domain.grants import Grade, draw
from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Context, Delivery, Resolution
from deskhand.domain.ports import (
    Approval,
    Approvals,
    EventLookup,
    Grades,
    Job,
    Resolutions,
    ResolvedTicket,
    ReviewedExample,
    ReviewedExamples,
)
from deskhand.domain.reviews import ReviewOutcome
from deskhand.handlers import Outputs
from deskhand.handlers.verify.context_loader import ActionsToCheck, stored_context

_MAX_QUESTION_LENGTH = 1_000
_HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Learner:
    """Its writes are idempotent, so they need not share the stage's transaction."""

    events: EventLookup
    document_store: Approvals
    past_tickets: Resolutions
    encoder: Encoder
    grades: Grades
    examples: ReviewedExamples

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        for job in jobs:
            data = job.event.data
            if isinstance(data, Resolution):
                self._remember_resolution(job, data)
            elif isinstance(data, Delivery) and data.approved_by and isinstance(data.action, Reply):
                self._remember_approval(job, data, data.action)
            elif isinstance(data, ReviewOutcome):
                self.grades.record(job.event.tenant, data.grades)
                for grade in data.grades:
                    self._remember_intent(job, grade)
        return [[] for _ in jobs]

    def _remember_intent(self, job: Job, grade: Grade) -> None:
        """A rejection does not say what the intent was, and so teaches nothing."""
        if grade.type != "classify" or grade.finding not in ("right", "corrected"):
            return
        key, thread = (job.event.tenant, grade.context or ""), job.event.subject
        event = self.events.find([key]).get(key)
        if event is None or not isinstance(context := event.data, Context):
            return
        reading = context.interpretation
        example = ReviewedExample(
            action_id=grade.action_id,
            thread_id=thread,
            customer_id=context.profile.customer_id or reading.customer.id,
            email=reading.customer.email,
            text=reading.requests[0].text,
            intent=grade.correction or grade.grant.intent,
            is_correction=grade.finding == "corrected",
            is_sample=grade.grant.why == "sample",
            # People review an automatic label mostly when it is wrong, which would bias the test
            # set.
            held_out=grade.grant.mode != "automatic" and draw(thread) < _HELD_OUT_SHARE,
        )
        if reading.role == "request" and example.text.strip():
            self.examples.add(job.event.tenant, example)

    def _remember_resolution(self, job: Job, resolution: Resolution) -> None:
        task, requester = job.conversation.task, job.conversation.requester
        if task and requester:
            request = task.requests[0]
            vector = self.encoder.encode([request.text])[0]
            ticket = ResolvedTicket(
                job.event.subject, requester.id, request.intent, resolution.team, vector
            )
            self.past_tickets.add(job.event.tenant, [ticket])

    def _remember_approval(self, job: Job, delivery: Delivery, reply: Reply) -> None:
        batch = ActionsToCheck(job, delivery.context, delivery.message, [reply])
        context = stored_context(self.events, batch)
        if approvals := self._approvals(context, reply) if context else []:
            self.document_store.remember(job.event.tenant, approvals)

    def _approvals(self, context: Context, reply: Reply) -> list[Approval]:
        return [
            Approval(
                action_id=reply.id,
                customer_id=context.profile.customer_id,
                doc_id=evidence.source_id,
                doc_version=evidence.version,
                passage=passage,
                question=request.text[:_MAX_QUESTION_LENGTH],
                vector=self.encoder.encode_queries([request.text])[0],
            )
            for request, findings in zip(
                context.interpretation.requests, context.findings, strict=True
            )
            for evidence in findings.evidence
            if evidence.kind == "doc" and evidence.source_id in reply.citations
            if isinstance(passage := evidence.values.get("passage"), int)
        ]
