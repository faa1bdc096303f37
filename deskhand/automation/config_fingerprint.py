"""Fingerprints the configuration and model that produced an action.

A review counts only towards actions with the same fingerprint, which is stored as `basis`.
"""

from pathlib import PurePosixPath
from typing import Any

from deskhand.domain.base import digest
from deskhand.domain.grants import KINDS, AutomationKind
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK, DocsNeed, Playbook
from deskhand.workspace.settings import Workspace

ANSWER_METHOD = 3
"""Raised whenever passages are ranked or judged differently, so that reviews start again."""

_REPLY_SETTINGS = {"models": True, "llm": {"roles": True, "small": {"name"}, "large": {"name"}}}
_SETTINGS: dict[AutomationKind, dict[str, Any]] = {
    "classify": {},
    "route": dict.fromkeys(["default_team", "routes", "concerns", "plans"], True),
    "reply": _REPLY_SETTINGS,
    "holding": _REPLY_SETTINGS,
    # The other settings decide how an argument is read from the customer's words.
    "call": _REPLY_SETTINGS | dict.fromkeys(["fields", "products", "countries", "day_first"], True),
}


class ConfigFingerprints:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_playbook = {
            (kind, name): _fingerprint(workspace, kind, name)
            for kind in KINDS
            for name in {DEFAULT_PLAYBOOK, *workspace.playbooks}
        }

    def of(self, kind: AutomationKind, intent: str, model: int | None) -> str:
        return f"{self._by_playbook[kind, self._workspace.playbook_name(intent)]}:{model or 0}"

    def every(self, kind: AutomationKind, model: int | None) -> list[str]:
        return [self.of(kind, name, model) for each, name in self._by_playbook if each == kind]

    def may_pool(self, kind: AutomationKind, intent: str) -> bool:
        """Whether its reviews may be pooled: one model labels all intents, but playbooks differ."""
        if kind == "call":
            return False
        return kind != "reply" or self._workspace.playbook_name(intent) == DEFAULT_PLAYBOOK


def answers_fingerprint(workspace: Workspace) -> str:
    """Names what the confidence in a passage depends on, apart from the docs."""
    models = workspace.settings.models.model_dump(exclude_defaults=True)
    return digest(ANSWER_METHOD, models)[:12]


def _fingerprint(workspace: Workspace, kind: AutomationKind, name: str) -> str:
    """Defaults are left out, so that a release which adds a setting changes nothing."""
    playbook = workspace.playbook(name)
    searches_docs = any(isinstance(need, DocsNeed) for need in playbook.plan.values())
    return digest(
        kind,
        name,
        playbook.model_dump(exclude={"autonomy"}, exclude_defaults=True),
        workspace.settings.model_dump(include=_SETTINGS[kind], exclude_defaults=True),
        _templates(workspace, playbook) if kind in ("reply", "holding", "call") else None,
        *([ANSWER_METHOD] if kind in ("reply", "call") and searches_docs else []),
        *([_workflows(workspace, playbook)] if kind == "call" else []),
    )[:12]


def _workflows(workspace: Workspace, playbook: Playbook) -> list[dict[str, Any]]:
    """Their `autonomy` is left out, so that the reviews from before it was `earned` count."""
    workflows = (workspace.settings.workflows[name] for name in playbook.workflows)
    return [each.model_dump(exclude={"autonomy"}, exclude_defaults=True) for each in workflows]


def _templates(workspace: Workspace, playbook: Playbook) -> dict[str, str]:
    """Its own templates in every language, and those of no playbook, such as the layout."""
    others = {name for each in workspace.playbooks.values() for name in each.templates}
    others -= set(playbook.templates)
    return {
        path: source
        for path, source in workspace.templates.items()
        if others.isdisjoint({path, "/".join(PurePosixPath(path).parts[1:])})
    }
