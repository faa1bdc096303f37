"""Writes groups into a workspace as playbooks, for the team to rename, merge and keep."""

import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from deskhand.discovery.groups import Group
from deskhand.workspace.loader import load_workspace
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace

# An intent with fewer is never confident.
_MIN_EXAMPLES = 3
_HEADER = """\
# Found in past tickets. It does what default.toml did with them, until you change it.
# The file's name is the intent. Rename it, move its examples to another playbook, or delete it.
# The examples are customers' words, with personal details taken out. Read them before you commit.
"""


class Written(NamedTuple):
    path: Path
    why_not: str = ""
    """Empty if the file was written."""


def write_playbooks(groups: Iterable[Group], folder: Path) -> list[Written]:
    """Never overwrites a file, and leaves out a group that the team has renamed or merged."""
    workspace, playbooks = load_workspace(folder), folder / "playbooks"
    playbooks.mkdir(exist_ok=True)
    return [_write(each, playbooks / f"{each.intent}.toml", workspace) for each in groups]


def playbook_text(group: Group, workspace: Workspace) -> str:
    """It keeps the default playbook's team, rules and autonomy, which served these tickets.

    It has no `description`, which customers could be shown before anyone had read it.
    """
    default = tomllib.loads(workspace.files.get(f"playbooks/{DEFAULT_PLAYBOOK}.toml", ""))
    kept = {key: each for key, each in default.items() if key not in ("description", "examples")}
    examples = (f"    {_as_toml(''.join(filter(str.isprintable, e)))}," for e in group.examples)
    return _HEADER + "\n".join([*_assignments(kept), "examples = [", *examples, "]\n"])


def _write(group: Group, path: Path, workspace: Workspace) -> Written:
    owners = [each.intent for each in workspace.examples if each.text in group.examples]
    if len(group.examples) < _MIN_EXAMPLES:
        return Written(path, "it has too few distinct examples")
    if owner := group.known_intent or (2 * len(owners) >= len(group.examples) and owners[0]):
        return Written(path, f"{owner} covers it already")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(playbook_text(group, workspace))
    except FileExistsError:
        return Written(path, "that file exists")
    return Written(path)


def _assignments(table: dict[str, Any]) -> list[str]:
    """TOML takes only ASCII names bare."""
    return [
        f"{key if key.isascii() and key.isidentifier() else _as_toml(key)} = {_as_toml(value)}"
        for key, value in table.items()
    ]


def _as_toml(value: Any) -> str:
    """A playbook's strings, numbers and booleans are written as in JSON."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignments(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
