"""One review, with what is needed to decide on it and to build the events that follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Final

from deskhand.domain.actions import Action, Failure
from deskhand.domain.base import Model
from deskhand.domain.conversation.ownership import Conflict, conflict_with
from deskhand.domain.events import derive_id
from deskhand.domain.grants import Grade
from deskhand.domain.payloads import DeadlineNear, Verdict
from deskhand.domain.ports import Controls
from deskhand.domain.reviews import Review, ReviewOutcome
from deskhand.handlers.verify.checks import Check, CheckContext
from deskhand.handlers.verify.context_loader import ActionsToCheck
from deskhand.handlers.verify.fallback_escalation import fallback_escalation
from deskhand.handlers.verify.move_corrections import Reopener
from deskhand.handlers.verify.overrides import warning_ids
from deskhand.handlers.verify.ownership import FindStaff, deadline_from

CUSTOMER_FACING: Final = ("reply", "call")


class RefusalError(Exception):
    """Ends a review early. It becomes an outcome that is not accepted."""

    def __init__(self, why: str, failures: Sequence[Failure] = ()) -> None:
        self.why, self.failures = why, tuple(failures)


@dataclass(frozen=True)
class PendingReview:
    batch: ActionsToCheck
    ctx: CheckContext
    checks: Mapping[str, Check]
    controls: Controls | None
    intents: Callable[[str], frozenset[str]]
    """A tenant's intents. Called only for a correction, because it loads the intent model."""
    reopener: Reopener
    find_staff: FindStaff | None

    @property
    def now(self) -> datetime:
        return self.batch.job.event.time

    @property
    def review(self) -> Review:
        review: Review = self.batch.job.event.data
        return review

    @property
    def about(self) -> dict[str, str]:
        event = self.batch.job.event
        message = self.ctx.conversation.latest or event.subject
        return {"ticket_id": self.review.ticket_id, "thread_id": event.subject, "message": message}

    @property
    def conflict(self) -> Conflict | None:
        """None for a review with neither `seen` nor `despite`: a program may have sent it."""
        review = self.review
        found = conflict_with(self.ctx.conversation, review.reviewer, review.decision)
        may_ask = review.seen is not None or review.despite is not None
        return found if found and may_ask and review.despite != found.code else None

    def draft(self) -> Verdict:
        conversation, id = self.ctx.conversation, self.review.action_id or ""
        if draft := conversation.drafts.get(id):
            return draft
        why = conversation.endings.get(id, "it was reviewed already, or the ticket has moved on")
        raise RefusalError(f"that draft is no longer waiting for review: {why}")

    def deadline(self) -> tuple[datetime, list[DeadlineNear]]:
        start = self.review.until or self.now
        return deadline_from(start, self.ctx.conversation, self.ctx.workspace.settings, self.about)

    def approved(self, action: Action) -> Verdict:
        named = action.model_copy(update={"id": derive_id(self.batch.job.event.id, action.type)})
        return Verdict(
            **self.about,
            context=self.batch.context,
            action=named,
            approved_by=self.review.reviewer,
            resolves=self.review.resolve,
        )

    def blocked(self, draft: Verdict, blocked: Action) -> list[Model]:
        actions = [blocked, *fallback_escalation(self.batch.job.event.id, [blocked], self.ctx)]
        return [draft.model_copy(update={"action": each, "grant": None}) for each in actions]

    def accepted(
        self, grades: Sequence[Grade] = (), *effects: Model, deadline: datetime | None = None
    ) -> list[Model]:
        outcome = ReviewOutcome(
            review=self.review, accepted=True, grades=tuple(grades), deadline=deadline
        )
        return [outcome, *effects]

    def refusal(self, why: str, failures: Sequence[Failure]) -> ReviewOutcome:
        """Names any conflict along with the cause, so that one retry can settle both."""
        conflict = self.conflict
        if conflict and why != conflict.words:
            why = f"{conflict.words}, and {why}"
        warnings = warning_ids(failures, self.review)
        return ReviewOutcome(
            review=self.review,
            accepted=False,
            refusal=why,
            failures=tuple(failures),
            conflict=conflict.code if conflict else None,
            warnings=warnings,
        )
