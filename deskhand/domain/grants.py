"""The automation policy, the mode that it grants an action, and a reviewer's grade of that."""

from typing import Literal, get_args

from pydantic import Field

from deskhand.domain.base import Identifier, Model, Text, digest

Mode = Literal["shadow", "review", "automatic"]
GradeResult = Literal["right", "edited", "rejected", "corrected", "replaced"]
AutomationKind = Literal["classify", "route", "reply", "holding", "call"]
"""Each kind earns automation separately.

A holding reply asks a question or promises a person. Those are easy to get right, so their reviews
must not count towards answers.
"""
KINDS: tuple[AutomationKind, ...] = get_args(AutomationKind)


class Grant(Model):
    """The mode that `verify` gave an action."""

    mode: Mode
    why: Text = Field(description="A short code, such as unsure or forced.")
    intent: Text
    confidence: float = Field(description="In the answer for a quotation, and else in the intent.")
    policy: int = Field(default=0, description="The version of the tenant's automation policy.")
    kind: AutomationKind | None = Field(default=None, description="Unset if the policy had no say.")
    basis: Identifier | None = Field(
        default=None,
        description="Names the playbook and model behind it. Unset if its review is no evidence.",
    )


class Grade(Model):
    """Whether Deskhand's first proposal was what a person settled on. A later grade replaces it."""

    action_id: Identifier
    type: Literal["classify", "route", "reply", "call"]
    grant: Grant
    context: Identifier | None = Field(description="The id of the context event behind it.")
    finding: GradeResult
    correction: Text | None = Field(default=None, description="The right intent or team.")


ActionType = Literal["classify", "route", "reply"]
ModeChoice = Literal["earned", Mode]


class Clearance(Model):
    """Permission for one intent to take one kind of action without review."""

    basis: str
    """The fingerprint of the playbook and model that it was earned with, and is valid for."""
    floor: float
    """The minimum confidence at which it applies."""
    sample: float
    """The share of actions that is still sent to review as a spot check."""


class ModeOverride(Model):
    type: ActionType
    intent: str | None
    """If unset, the override replaces the workspace-wide setting."""
    choice: ModeChoice


class Policy(Model):
    """A tenant's automation policy. Versions are immutable, so that decisions can be replayed."""

    version: int = 0
    tolerated: float | None = None
    forced: tuple[ModeOverride, ...] = ()
    cleared: dict[AutomationKind, dict[str, Clearance]] = {}
    unwatched: tuple[AutomationKind, ...] = ()
    """Kinds whose spot checks nobody reviews, so their clearances are suspended."""


def type_of(kind: AutomationKind) -> ActionType | Literal["call"]:
    return "reply" if kind == "holding" else kind


def stable_random(id: str) -> float:
    """A number from 0 to 1 that is uniformly distributed, and always the same for an id."""
    return int(digest("draw", id)[:13], 16) / 16**13
