"""Submits a staff member's reviews, on the tickets that they may open."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException

from deskhand.app.bootstrap import App
from deskhand.domain.base import digest
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context
from deskhand.domain.reviews import Decision, Review, ReviewOutcome
from deskhand.domain.staff import Staff

_LABELS = ("classify", "route")


@dataclass(frozen=True)
class Reviewer:
    app: App
    staff: Staff
    form: str = ""
    """Identifies the form as it was filled in, so that submitting it twice counts once."""

    def find(self, thread_id: str) -> Conversation | None:
        found = self.app.stores.event_store.conversation(self.staff.tenant, thread_id)
        return found if found and self.staff.may_open(found.team) else None

    def open(self, thread_id: str) -> Conversation:
        if conversation := self.find(thread_id):
            return conversation
        raise HTTPException(
            404, "There is no such ticket, or it is with a team that you are not in."
        )

    def context(self, conversation: Conversation) -> Context | None:
        """The context of the request that a reply would answer. It is not redacted."""
        id = conversation.context
        event = self.app.stores.event_store.get(self.staff.tenant, id) if id else None
        return event.data if event and isinstance(event.data, Context) else None

    def review(self, thread_id: str, decision: Decision, **fields: Any) -> Review:
        return Review(
            tenant=self.staff.tenant,
            ticket_id=thread_id,
            thread_id=thread_id,
            reviewer=self.staff.name,
            decision=decision,
            **fields,
        )

    def submit(self, thread_id: str, decision: Decision, **fields: Any) -> ReviewOutcome:
        review = self.review(thread_id, decision, **fields)
        # An approval carries text only while there is a draft for it to differ from.
        content = review.model_dump(exclude={"text"} if decision == "approve" else None)
        return self.app.publisher.review(review, digest(self.form, content) if self.form else None)

    def confirm(self, thread_id: str, action_ids: Iterable[str]) -> int:
        """Approves the waiting classify and route actions among these, and returns how many."""
        conversation = self.find(thread_id)
        drafts = conversation.drafts if conversation else {}
        waiting = [id for id in action_ids if id in drafts and drafts[id].action.type in _LABELS]
        return sum(self.submit(thread_id, "approve", action_id=id).accepted for id in waiting)


def refusal_reasons(outcome: ReviewOutcome) -> list[str]:
    """Empty if the review was accepted."""
    if outcome.accepted:
        return []
    return [each.reason for each in outcome.failures] or [str(outcome.refusal)]
