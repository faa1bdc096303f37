"""The checks that every action goes through, by the names that verdicts give them."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import entry_points
from typing import Any

from deskhand.domain.actions import Action
from deskhand.domain.errors import InputError
from deskhand.handlers.verify.checks import (
    Check,
    CheckContext,
    Fault,
    calls,
    consistency,
    grounding,
    permission,
    sources,
    teams,
    usefulness,
)

ENTRY_POINT_GROUP = "deskhand.checks"

STANDARD: dict[str, Check] = {
    "citations": sources.citations,
    "permitted": permission.permitted,
    "current": sources.current,
    "figures": grounding.sourced_figures,
    "grounded": grounding.grounded,
    "entailed": grounding.entailed,
    "consistent": consistency.consistent,
    "forbidden": consistency.nothing_forbidden,
    "complete": usefulness.complete,
    "useful": usefulness.useful,
    "team": teams.team,
    "preconditions": calls.preconditions,
    "limits": calls.limits,
}
OVERRIDABLE = frozenset({"figures", "grounded", "consistent", "useful", "restored"})
"""A person may know what the evidence does not, or have done the thing themselves."""


def checks_with(names: Iterable[str]) -> dict[str, Check]:
    """The standard checks, and a team's own."""
    installed, checks = entry_points(group=ENTRY_POINT_GROUP), dict(STANDARD)
    for name in names:
        if name in STANDARD or name not in installed.names:
            raise InputError(
                f"deskhand.toml, checks: {name!r} must be a new name that an installed package "
                f"gives in the entry point group {ENTRY_POINT_GROUP}."
            )
        try:
            checks[name] = _adapted(installed[name].load())
        except Exception as error:
            raise InputError(f"deskhand.toml, checks: {name} cannot be loaded: {error}.") from error
    return checks


def _adapted(check: Callable[[Any, Any], Iterable[Fault]]) -> Check:
    """A team's check sees the JSON of the events, so that it does not depend on our classes."""

    def run(action: Action, setting: CheckContext) -> Iterator[Fault]:
        context = setting.context and setting.context.model_dump(mode="json")
        yield from check(action.model_dump(mode="json"), context) or ()

    return run
