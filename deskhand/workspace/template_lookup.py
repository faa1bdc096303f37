"""Finds the template for a name and a language: the workspace's, or else the built-in one."""

from functools import cache
from importlib.resources import files

from deskhand.workspace.settings import Workspace


def find_template(workspace: Workspace, name: str, language: str) -> str | None:
    translated = workspace.templates.get(f"{language}/{name}")
    if translated is None and language == workspace.settings.languages[0]:
        translated = workspace.templates.get(name)
    return _built_in().get(f"{language}/{name}") if translated is None else translated


@cache
def _built_in() -> dict[str, str]:
    return {
        f"{language.name}/{file.name}": file.read_text(encoding="utf-8")
        for language in (files("deskhand.templates") / "builtin").iterdir()
        for file in language.iterdir()
    }
