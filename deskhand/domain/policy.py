"""What a tenant's admins have chosen, and what its reviews have earned, as of one moment."""

from typing import Literal, get_args

from deskhand.domain.base import Model, digest
from deskhand.domain.grants import AutomationKind, Mode

ActionType = Literal["classify", "route", "reply"]
ModeChoice = Literal["earned", Mode]


CHOICES: tuple[ModeChoice, ...] = get_args(ModeChoice)


class Clearance(Model):
    """An intent has earned one kind of action."""

    basis: str
    """It holds only for this playbook and model."""
    floor: float
    """And only from this confidence."""
    sample: float
    """The share that goes to review all the same."""


class ModeOverride(Model):
    type: ActionType
    intent: str | None
    """Unset, it stands in for the workspace's setting."""
    choice: ModeChoice


class Policy(Model):
    """A version never changes, so a decision that names it can be made again."""

    version: int = 0
    tolerated: float | None = None
    forced: tuple[ModeOverride, ...] = ()
    cleared: dict[AutomationKind, dict[str, Clearance]] = {}
    unwatched: tuple[AutomationKind, ...] = ()
    """Nobody reviews their samples, so their clearances are suspended."""


def type_of(kind: AutomationKind) -> ActionType:
    return "reply" if kind == "holding" else kind


def draw(id: str) -> float:
    """Evenly spread over 0 to 1, and the same whenever it is drawn again."""
    return int(digest("draw", id)[:13], 16) / 16**13
