"""Why an action may or may not take effect by itself, and what a reviewer made of it."""

from typing import Literal, get_args

from pydantic import Field

from deskhand.domain.base import Identifier, Model, Text

Mode = Literal["shadow", "review", "automatic"]
GradeResult = Literal["right", "edited", "rejected", "corrected", "replaced"]
AutomationKind = Literal["classify", "route", "reply", "holding"]
"""What earns automation by itself. A holding reply asks a question or promises a person. Those are
easy to get right, and so must not vouch for answers."""
KINDS: tuple[AutomationKind, ...] = get_args(AutomationKind)


class Grant(Model):
    """The mode that `verify` gave an action."""

    mode: Mode
    why: Text = Field(description="A short code, such as unsure or forced.")
    intent: Text
    confidence: float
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
