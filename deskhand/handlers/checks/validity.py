"""Checks that an action can be carried out."""

import re
from collections.abc import Iterator

from deskhand.domain.actions import Action, Assign, Escalate, Reply
from deskhand.handlers.checks import Fault, Setting

_PLACEHOLDER = re.compile(r"\{\{[^{}\n]{0,80}\}\}|\{%[^{}\n]{0,80}%\}")


def team(action: Action, setting: Setting) -> Iterator[Fault]:
    if isinstance(action, Assign | Escalate) and action.team not in setting.teams:
        yield f"there is no team called {action.team}", None


def complete(action: Action, setting: Setting) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    if not action.text.strip():
        yield "the reply is empty", None
    quotable = " ".join(each.text for each in setting.cited(action.citations))
    for placeholder in _PLACEHOLDER.finditer(action.text):
        if placeholder[0] not in quotable:
            yield "a placeholder was left unfilled", placeholder.span()
