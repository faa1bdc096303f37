"""learn: remembers what people made of actions, what they sent, and where tickets were resolved."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import Reply
from deskhand.domain.complaints import first_complaint
from deskhand.domain.grants import Grade, stable_random
from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Context, Delivery, Interpretation, Resolution
from deskhand.domain.ports import (
    EventLookup,
    Grades,
    Job,
    MoveCorrection,
    MoveCorrectionStore,
    Resolutions,
    ResolvedTicket,
    ReviewedExample,
    ReviewedExamples,
)
from deskhand.domain.reviews import ReviewOutcome
from deskhand.domain.tickets import Ticket
from deskhand.handlers import Outputs
from deskhand.handlers.learn.answers import AnswerLearner
from deskhand.handlers.learn.complaints import grade_complaint
from deskhand.handlers.verify.move_corrections import first_reading
from deskhand.inference.dialogue.moves import MAX_LENGTH
from deskhand.text.email.message_parts import split_message

_HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Learner:
    """Its writes are idempotent, so they need not share the stage's transaction.

    Of the delivered actions it is given only replies: see `Event.needs_handling`.
    """

    events: EventLookup
    answers: AnswerLearner
    past_tickets: Resolutions
    encoder: Encoder
    grades: Grades
    examples: ReviewedExamples
    moves: MoveCorrectionStore

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        for job in jobs:
            data = job.event.data
            if isinstance(data, Resolution):
                self._remember_resolution(job, data)
            elif isinstance(data, Delivery) and data.approved_by and isinstance(data.action, Reply):
                self.answers.from_reply(job, data.action, data.message)
            elif isinstance(data, Interpretation) and data.move == "not_helped":
                self._remember_complaint(job, data)
            elif isinstance(data, Interpretation):
                self.answers.from_text(job, data.text, data.written_at)
            elif isinstance(data, ReviewOutcome):
                self._remember_review(job, data)
        return [[] for _ in jobs]

    def _remember_complaint(self, job: Job, reading: Interpretation) -> None:
        thread = self.answers.threads.thread(*job.event.key)
        complaint = first_complaint(thread)
        if complaint and complaint.reading.message == reading.message:
            grades = grade_complaint(complaint, thread)
            self.grades.record(job.event.tenant, grades, is_complaint=True)
            self.answers.from_complaint(job, complaint, thread)

    def _remember_review(self, job: Job, outcome: ReviewOutcome) -> None:
        self.grades.record(job.event.tenant, outcome.grades)
        for grade in outcome.grades:
            self._remember_intent(job, grade)
            self.answers.from_grade(job, grade)
        self._remember_move(job, outcome)
        review = outcome.review
        if outcome.accepted and review.decision == "sent":
            # A reply by mail may quote the whole conversation, with passages that we sent before.
            words = split_message(Ticket(id=review.ticket_id, text=review.text or "")).text
            self.answers.from_text(job, words, job.event.time)

    def _remember_move(self, job: Job, outcome: ReviewOutcome) -> None:
        if not (outcome.message and (move := outcome.review.move)):
            return
        reading = first_reading(self.events, job.event.key, outcome.message)
        if reading and 0 < len(reading.text.strip()) <= MAX_LENGTH:
            correction = MoveCorrection(
                message=reading.message,
                thread_id=job.event.subject,
                customer_id=reading.customer.id if reading.customer.verified else None,
                text=reading.text,
                move=move,
                follows_summary=bool(reading.answers and reading.answers.confirms),
                corrected_at=job.event.time,
            )
            self.moves.add(job.event.tenant, correction)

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
            text=reading.requests[0].description,
            intent=grade.correction or grade.grant.intent,
            is_correction=grade.finding == "corrected",
            is_sample=grade.grant.why == "sample",
            # People review an automatic label mostly when it is wrong, which would bias the test
            # set.
            held_out=grade.grant.mode != "automatic" and stable_random(thread) < _HELD_OUT_SHARE,
        )
        if reading.role == "request" and example.text.strip():
            self.examples.add(job.event.tenant, example)

    def _remember_resolution(self, job: Job, resolution: Resolution) -> None:
        dialogue, requester = job.conversation.dialogue, job.conversation.requester
        if dialogue and requester:
            request = dialogue.requests[0]
            vector = self.encoder.encode([request.text])[0]
            ticket = ResolvedTicket(
                job.event.subject, requester.id, request.intent, resolution.team, vector
            )
            self.past_tickets.add(job.event.tenant, [ticket])
