"""Gives one person's reviews, within their rights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException

from deskhand.domain.base import digest
from deskhand.domain.conversation import Conversation
from deskhand.domain.reviews import Decision, Review, ReviewOutcome
from deskhand.domain.staff import Staff
from deskhand.helpdesk.services import Services

LABELS = ("classify", "route")


@dataclass(frozen=True)
class Reviewer:
    desk: Services
    staff: Staff
    form: str = ""
    """Names the form as it was filled in, so that submitting it twice counts once."""

    def find(self, thread_id: str) -> Conversation | None:
        found = self.desk.event_store.conversation(self.staff.tenant, thread_id)
        return found if found and self.staff.may_open(found.team) else None

    def open(self, thread_id: str) -> Conversation:
        if conversation := self.find(thread_id):
            return conversation
        raise HTTPException(
            404, "There is no such ticket, or it is with a team that you are not in."
        )

    def give(self, thread_id: str, decision: Decision, **fields: Any) -> ReviewOutcome:
        review = Review(
            tenant=self.staff.tenant,
            ticket_id=thread_id,
            thread_id=thread_id,
            reviewer=self.staff.name,
            decision=decision,
            **fields,
        )
        # An approval carries text only while there is a draft for it to differ from.
        said = review.model_dump(exclude={"text"} if decision == "approve" else None)
        return self.desk.publisher.review(review, digest(self.form, said) if self.form else None)

    def confirm(self, thread_id: str, action_ids: Iterable[str]) -> int:
        """Approves those that are a waiting classify or route action, and says how many were."""
        conversation = self.find(thread_id)
        drafts = conversation.drafts if conversation else {}
        waiting = [id for id in action_ids if id in drafts and drafts[id].action.type in LABELS]
        return sum(self.give(thread_id, "approve", action_id=id).accepted for id in waiting)
