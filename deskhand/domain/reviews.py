"""A person's decision about a ticket, and what came of it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from deskhand.domain.actions import Failure
from deskhand.domain.base import DEFAULT_TENANT, Identifier, Model, Tenant, Text
from deskhand.domain.grants import Grade
from deskhand.domain.tickets import MAX_TEXT_LENGTH

Decision = Literal[
    "approve", "reject", "correct", "reply", "sent", "note", "take_over", "hand_back", "resolve"
]


class Review(Model):
    """A person's decision."""

    ticket_id: Identifier
    thread_id: Identifier | None = None
    tenant: Tenant = DEFAULT_TENANT
    reviewer: Identifier
    decision: Decision
    action_id: Identifier | None = None
    text: Text | None = Field(
        default=None, max_length=MAX_TEXT_LENGTH, description="An edit, a reply or a note."
    )
    override: bool = Field(default=False, description="Approve in spite of grounding warnings.")
    intent: Identifier | None = Field(default=None, description="The right intent.")
    team: Identifier | None = Field(default=None, description="The right team, or the resolver's.")
    reason: Text = Field(default="", max_length=2_000)
    seen: int | None = Field(
        default=None, description="The `turn` that was read. Refused if there has been another."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.decision in ("approve", "reject") and self.action_id is None:
            raise ValueError(f"action_id is needed to {self.decision}")
        if self.decision in ("reply", "sent", "note") and not (self.text or "").strip():
            raise ValueError("the text is empty")
        if self.decision == "correct" and not (self.intent or self.team):
            raise ValueError("a correction needs an intent or a team")
        if self.override and not self.reason.strip():
            raise ValueError("an override needs a reason, for the record")
        return self


class ReviewOutcome(Model):
    """What `verify` made of a review."""

    review: Review
    accepted: bool
    refusal: Text | None = Field(default=None, description="Why it was not accepted.")
    failures: tuple[Failure, ...] = Field(
        default=(), description="The checks that its text failed."
    )
    grades: tuple[Grade, ...] = ()
