"""Checks that a ticket is sent to a team that exists."""

from collections.abc import Iterator

from deskhand.domain.actions import Action, Assign, Escalate
from deskhand.handlers.verify.checks import CheckContext, Fault


def team(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if isinstance(action, Assign | Escalate) and action.team not in setting.teams:
        yield f"there is no team called {action.team}", None
