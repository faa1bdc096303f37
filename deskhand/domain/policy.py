"""What a tenant's admins have chosen, and what its reviews have earned, as of one moment."""

from typing import Literal, get_args

from deskhand.domain.autonomy import Kind
from deskhand.domain.base import Model, digest
from deskhand.domain.errors import InputError
from deskhand.domain.playbooks import Mode
from deskhand.domain.workspace import Workspace

ActionType = Literal["classify", "route", "reply"]
Choice = Literal["earned", Mode]
Source = Literal["admin", "playbook", "workspace"]

CHOICES: tuple[Choice, ...] = get_args(Choice)
LOWEST_TOLERANCE, HIGHEST_TOLERANCE = 0.001, 0.2


class Clearance(Model):
    """An intent has earned one kind of action."""

    basis: str
    """It holds only for this playbook and model."""
    floor: float
    """And only from this confidence."""
    sample: float
    """The share that goes to review all the same."""


class Forcing(Model):
    type: ActionType
    intent: str | None
    """Unset, it stands in for the workspace's setting."""
    choice: Choice


class Policy(Model):
    """A version never changes, so a decision that names it can be made again."""

    version: int = 0
    tolerated: float | None = None
    forced: tuple[Forcing, ...] = ()
    cleared: dict[Kind, dict[str, Clearance]] = {}
    unwatched: tuple[Kind, ...] = ()
    """Nobody reviews their samples, so their clearances are suspended."""

    def choice(self, workspace: Workspace, kind: Kind, intent: str) -> tuple[Choice, Source | None]:
        """The narrower setting wins, and of two as narrow, the admin's."""
        type = type_of(kind)
        chosen = {each.intent: each.choice for each in self.forced if each.type == type}
        settings: list[tuple[Choice | None, Source]] = [
            (chosen.get(intent), "admin"),
            (getattr(workspace.playbook(intent).autonomy, type), "playbook"),
            (chosen.get(None), "admin"),
            (getattr(workspace.settings.autonomy, type), "workspace"),
        ]
        return next(((mode, source) for mode, source in settings if mode), ("earned", None))


def type_of(kind: Kind) -> ActionType:
    return "reply" if kind == "holding" else kind


def draw(id: str) -> float:
    """Evenly spread over 0 to 1, and the same whenever it is drawn again."""
    return int(digest("draw", id)[:13], 16) / 16**13


def read_tolerance(given: str) -> float | None:
    """From a percentage as a person types it. Nothing, or "none", tolerates no automation."""
    number = given.strip().removesuffix("%").strip().replace(",", ".")
    if given.strip().casefold() in ("", "none"):
        return None
    try:
        rate = round(float(number) / 100, 6)
    except ValueError:
        rate = 0
    if not LOWEST_TOLERANCE <= rate <= HIGHEST_TOLERANCE:
        limits = f"{LOWEST_TOLERANCE:.1%} to {HIGHEST_TOLERANCE:.0%}"
        raise InputError(f"The tolerated error rate must be a percentage from {limits}, such as 3.")
    return rate
