"""The `data` of the events that the stages exchange."""

import base64
from typing import Literal, Self

from pydantic import Field, model_validator

from deskhand.domain.actions import Action, Failure, Reply
from deskhand.domain.base import DEFAULT_TENANT, Identifier, Instant, Model, Tenant, Text
from deskhand.domain.evidence import Findings, Profile, SimilarTicket
from deskhand.domain.reading import Fields, Signals
from deskhand.domain.tickets import MAX_TEXT_LENGTH, Customer

Role = Literal["request", "automated", "stranger", "agent_reply", "agent_note"]


class About(Model):
    """Names the message that an event is about."""

    ticket_id: Identifier
    thread_id: Identifier = Field(description="The conversation. Equal to `ticket_id` if none.")
    message: Identifier = Field(description="The id of the event that brought the message.")

    @property
    def about(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in About.model_fields}


class Request(Model):
    """One thing that the customer wants."""

    text: Text
    intent: Text
    confidence: float
    confident: bool
    runner_up: Text | None = None
    team: Text | None = Field(default=None, description="Learned from history.")


class Interpretation(About):
    """What a message says and asks for."""

    role: Role
    text: Text = Field(description="The customer's new words, with secrets masked.")
    customer: Customer
    written_at: Instant
    requests: tuple[Request, ...] = Field(min_length=1, description="The main one comes first.")
    fields: Fields = {}
    signals: Signals = Signals()
    continues: bool = Field(default=False, description="It adds to the request before it.")
    intent_model: int | None = None


class Context(Model):
    """Everything that a decision about one message may rest on."""

    interpretation: Interpretation
    profile: Profile
    findings: tuple[Findings, ...] = Field(min_length=1, description="One for each request.")
    similar: tuple[SimilarTicket, ...] = ()
    workspace_version: str
    as_of: Instant


class Proposal(About):
    """The actions that `decide` wants to take. None has been checked."""

    context: Identifier | None = Field(description="The id of the context event behind them.")
    actions: tuple[Action, ...]
    fallback: Reply | None = Field(default=None, description="Used if the reply is blocked.")


class Verdict(About):
    """One action, with what `verify` made of it."""

    action: Action
    context: Identifier | None = None
    approved_by: Identifier | None = None
    overridden: tuple[Failure, ...] = Field(default=(), description="Warnings set aside by them.")


class Delivery(About):
    """An action that has taken effect. This is the event to act on."""

    action: Action
    customer: Customer
    context: Identifier | None = None
    approved_by: Identifier | None = None


class Review(Model):
    """A person's decision."""

    ticket_id: Identifier
    thread_id: Identifier | None = None
    tenant: Tenant = DEFAULT_TENANT
    reviewer: Identifier
    decision: Literal["approve", "reject", "resolve"]
    action_id: Identifier | None = None
    text: Text | None = Field(
        default=None, max_length=MAX_TEXT_LENGTH, description="An edited reply, to approve."
    )
    override: bool = Field(default=False, description="Approve in spite of grounding warnings.")
    team: Identifier | None = Field(default=None, description="The team that resolved it.")
    reason: Text = Field(default="", max_length=2_000)

    @model_validator(mode="after")
    def _names_its_action(self) -> Self:
        if self.decision != "resolve" and self.action_id is None:
            raise ValueError(f"action_id is needed to {self.decision}")
        if self.override and not self.reason.strip():
            raise ValueError("an override needs a reason, for the record")
        return self


class Resolution(About):
    """A person has closed the conversation."""

    reviewer: Identifier
    team: Identifier


class DeadlineNear(About):
    """A reminder, stored until it is due."""

    due_at: Instant
    deadline: Instant


class HeldReply(Model):
    """A reply or call that waits a moment, in case the customer is still writing."""

    due_at: Instant
    verdict: Verdict


class DeadLetter(Model):
    """A message that could not be read or processed."""

    topic: str
    stage: str
    reason: Text
    origin: Text = Field(description="Where it was: a file and line, or a partition and offset.")
    original: str | None = Field(description="Its bytes in base64. Null for a null message.")
    masked: bool = Field(default=False, description="A card number or secret in it was masked.")
    truncated: bool = Field(default=False, description="The whole of it is in Postgres.")

    @property
    def original_bytes(self) -> bytes:
        return base64.b64decode(self.original or "")
