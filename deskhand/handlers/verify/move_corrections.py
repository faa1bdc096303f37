"""What follows when a person says that a message made another move than was read."""

from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import EscalationReason
from deskhand.domain.base import Model
from deskhand.domain.events import derive_id
from deskhand.domain.moves import CLOSINGS, WITHDRAWALS
from deskhand.domain.payloads import Interpretation, Verdict
from deskhand.domain.ports import EventLookup, Job
from deskhand.domain.reviews import Review
from deskhand.handlers import Stage
from deskhand.handlers.escalations import escalation_in
from deskhand.handlers.interpret.corrected_moves import reads_with
from deskhand.handlers.superseded_drafts import withdrawn


def first_reading(
    events: EventLookup, key: tuple[str, str], message: str | None
) -> Interpretation | None:
    """What `interpret` made of a message that this conversation's customer wrote."""
    wanted = key[0], derive_id(message or "", "interpret", 0)
    event = events.find([wanted]).get(wanted)
    data = event.data if event and event.key == key else None
    is_theirs = isinstance(data, Interpretation) and data.role in ("request", "closing")
    return data if is_theirs else None


@dataclass(frozen=True)
class Reopener:
    events: EventLookup
    interpret: Stage
    default_team: str

    def after_correction(self, job: Job, reading: Interpretation, now: datetime) -> list[Model]:
        """Decides on a message that was mistaken for a closing, or stops a mistaken yes's call."""
        review: Review = job.event.data
        conversation, move = job.conversation, review.move
        dialogue = conversation.dialogue
        is_latest = dialogue is not None and dialogue.message == reading.message
        if is_latest and dialogue and dialogue.consent and move != "agree":
            why = f"{review.reviewer} says that the customer did not say yes"
            return [*withdrawn(conversation, why, ["call"]), self._escalation(job, reading, why)]
        is_missed = move not in CLOSINGS or (
            move in WITHDRAWALS and reading.move not in WITHDRAWALS
        )
        if move is None or reading.role != "closing" or not is_missed or is_latest:
            return []
        key = job.event.tenant, reading.message
        ticket = self.events.find([key]).get(key)
        # Only the customer can say yes, so a message that is corrected to one is not decided.
        if ticket and conversation.closing == reading.message and move != "agree":
            [[again, *more]] = self.interpret([Job(ticket, conversation, reads_with(move))], now)
            if isinstance(again, Interpretation) and again.role == "request":
                return [again.model_copy(update={"redone_for": review.reviewer}), *more]
        why = f"{review.reviewer} says that a message which was read as a closing needs attention"
        return [self._escalation(job, reading, why)]

    def _escalation(self, job: Job, reading: Interpretation, why: str) -> Verdict:
        action = escalation_in(
            job.conversation, self.default_team, EscalationReason.MISREAD, f"{why}."
        )
        passed = {"id": derive_id(job.event.id, action.reason), "status": "automatic"}
        return Verdict(**reading.about, action=action.model_copy(update=passed))
