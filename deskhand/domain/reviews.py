"""A person's decision about a ticket, and what came of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from deskhand.domain.actions import Failure
from deskhand.domain.base import DEFAULT_TENANT, Identifier, Instant, Model, Tenant, Text
from deskhand.domain.grants import Grade
from deskhand.domain.moves import Move
from deskhand.domain.tickets import MAX_TEXT_LENGTH

MAX_VALUE_LENGTH = 2_000

Decision = Literal[
    "approve",
    "reject",
    "correct",
    "reply",
    "sent",
    "note",
    "take_over",
    "hand_back",
    "resolve",
    "start",
    "assign",
    "snooze",
    "reopen",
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
    override: bool = Field(default=False, description="Send in spite of warnings.")
    warnings: tuple[Identifier, ...] | None = Field(
        default=None,
        max_length=100,
        description="The `warnings` of the refusal that is overridden. If unset, the last one's.",
    )
    intent: Identifier | None = Field(
        default=None, description="The right intent, or the procedure to start."
    )
    team: Identifier | None = Field(default=None, description="The right team, or the resolver's.")
    move: Move | None = Field(default=None, description="The move that a message really made.")
    message: Identifier | None = Field(
        default=None, description="The id of that message's event, unless it is the latest."
    )
    values: dict[Identifier, Annotated[Text, Field(max_length=MAX_VALUE_LENGTH)]] = Field(
        default={}, max_length=50, description="For `start`, the slots' values as text."
    )
    reason: Text = Field(default="", max_length=2_000)
    seen: int | None = Field(
        default=None, description="The `turn` that was read. Refused if there has been another."
    )
    despite: Text | None = Field(
        default=None,
        max_length=1_000,
        description="A refusal's `conflict`, or empty to be told of any.",
    )
    assignee: Identifier | None = Field(default=None, description="For `assign`, the colleague.")
    until: Instant | None = Field(default=None, description="For `snooze`, when it comes back.")
    resolve: bool = Field(default=False, description="Resolve the ticket once the reply has gone.")
    incident: int | None = Field(
        default=None, description="For `reply`, the incident that it answers. No draft is graded."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.decision in ("approve", "reject") and self.action_id is None:
            raise ValueError(f"action_id is needed to {self.decision}")
        if self.decision in ("reply", "sent", "note") and not (self.text or "").strip():
            raise ValueError("the text is empty")
        if self.decision == "correct" and not (self.intent or self.team or self.move):
            raise ValueError("a correction needs an intent, a team or a move")
        if self.move and (self.decision != "correct" or self.intent or self.team):
            raise ValueError("a move is corrected by itself, with the decision correct")
        if self.message and not self.move:
            raise ValueError("a message is named only to correct its move")
        if self.decision == "start" and not self.intent:
            raise ValueError("intent must name the procedure to start")
        if self.values and self.decision != "start":
            raise ValueError("values are given only to start a procedure")
        if self.override and not self.reason.strip():
            raise ValueError("an override needs a reason, for the record")
        return self

    @model_validator(mode="after")
    def _fits_decision(self) -> Self:
        if (self.decision == "assign") != (self.assignee is not None):
            raise ValueError("assign needs an assignee, and no other decision takes one")
        if (self.decision == "snooze") != (self.until is not None):
            raise ValueError("snooze needs until, a time, and no other decision takes it")
        if self.resolve and self.decision not in ("approve", "reply"):
            raise ValueError("resolve goes only with approve or reply")
        return self


class ReviewOutcome(Model):
    """What `verify` made of a review."""

    review: Review
    accepted: bool
    refusal: Text | None = Field(default=None, description="Why it was not accepted.")
    failures: tuple[Failure, ...] = Field(
        default=(), description="The checks that its text failed."
    )
    warnings: tuple[str, ...] = Field(
        default=(), description="An id for each of the failures, if all can be overridden."
    )
    grades: tuple[Grade, ...] = ()
    message: Identifier | None = Field(
        default=None, description="The one whose move was corrected."
    )
    conflict: Text | None = Field(
        default=None,
        description="To go ahead all the same, send it as `despite`.",
    )
    deadline: Instant | None = Field(
        default=None, description="Set if it leaves the ticket open for a person or another team."
    )
