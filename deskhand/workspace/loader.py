"""Reads a workspace from its folder, and refuses one that would fail on some later ticket."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from deskhand.domain.errors import InputError, describe
from deskhand.templates.sandbox import TemplateError, names_in_expression, names_in_template
from deskhand.text.fields.extractor import BUILT_IN_FIELDS
from deskhand.workspace.playbooks import RESERVED_NAMES, LogsNeed, Playbook, Route, Rule
from deskhand.workspace.settings import Settings, Workspace

SETTINGS_FILE = "deskhand.toml"
STATE_FOLDER = ".deskhand"

_Parsed = TypeVar("_Parsed", bound=BaseModel)


def load_workspace(folder: Path) -> Workspace:
    return parse_workspace(read_files(folder), folder)


def read_files(folder: Path) -> dict[str, str]:
    if not (folder / SETTINGS_FILE).is_file():
        raise InputError(
            f"{folder} is not a workspace: it has no {SETTINGS_FILE}. Change to one, set "
            "DESKHAND_WORKSPACE, or make one with `deskhand init DIR`."
        )
    playbooks = (folder / "playbooks").glob("[!.]*.toml")
    paths = sorted([folder / SETTINGS_FILE, *playbooks, *_files_under(folder / "templates")])
    return {path.relative_to(folder).as_posix(): _read(path) for path in paths}


def parse_workspace(files: Mapping[str, str], folder: Path) -> Workspace:
    """`folder` only names the files in errors."""
    playbooks = {Path(name).stem: name for name in files if name.startswith("playbooks/")}
    workspace = Workspace(
        _parse(folder / SETTINGS_FILE, files.get(SETTINGS_FILE, ""), Settings),
        {key: _parse(folder / name, files[name], Playbook) for key, name in playbooks.items()},
        {
            name.removeprefix("templates/"): _template(folder / name, source)
            for name, source in files.items()
            if name.startswith("templates/")
        },
        files,
    )
    _raise_first(folder / SETTINGS_FILE, _settings_errors(workspace))
    for key, name in playbooks.items():
        _raise_first(folder / name, _playbook_errors(workspace.playbooks[key], workspace))
    return workspace


def model_name(folder: Path, name: str) -> str:
    """A model's folder is relative to the workspace, wherever the command is run from."""
    return str(folder / name) if (folder / name).is_dir() else name


def _files_under(folder: Path) -> Iterator[Path]:
    """Kubernetes mounts files and folders as links into a hidden folder, whose name changes."""
    for each in folder.glob("[!.]*"):
        if each.is_file():
            yield each
        elif each.is_dir() and not folder.resolve().is_relative_to(each.resolve()):
            yield from _files_under(each)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8. Save it as UTF-8.") from None


def _parse(path: Path, source: str, model: type[_Parsed]) -> _Parsed:
    try:
        return model.model_validate(tomllib.loads(source))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from None
    except (RecursionError, OverflowError, ValueError):
        raise InputError(f"{path}: a value is nested too deeply, or a number too large.") from None


def _template(path: Path, source: str) -> str:
    try:
        names_in_template(source)
    except TemplateError as error:
        line = getattr(error.__cause__, "lineno", 1)
        raise InputError(f"{path}, line {line}: {error}") from None
    return source


def _raise_first(path: Path, errors: Iterable[str]) -> None:
    for error in errors:
        raise InputError(f"{path}: {error}.")


def _settings_errors(workspace: Workspace) -> Iterator[str]:
    settings = workspace.settings
    yield from _unknown_teams(settings.concerns.values(), workspace)
    for connection in settings.connections.values():
        yield from _unknown_teams(connection.groups, workspace)
    catch_all_tenants = [each.tenant for each in settings.connections.values() if each.catch_all]
    if len(catch_all_tenants) > len(set(catch_all_tenants)):
        yield "only one of a tenant's connections can be catch_all, or replies would go twice"
    every_name = {
        name for each in workspace.playbooks.values() for name in (*each.needs, *each.facts)
    }
    yield from _route_errors(settings.routes, RESERVED_NAMES | every_name, workspace)


def _playbook_errors(playbook: Playbook, workspace: Workspace) -> Iterator[str]:
    yield from _unknown_teams(filter(None, [playbook.team]), workspace)
    known = RESERVED_NAMES.union(playbook.needs)
    for name, expression in playbook.facts.items():
        yield from _expression_errors(expression, known)
        known |= {name}
    yield from _route_errors(playbook.routes, known, workspace)
    for rule in playbook.rules:
        yield from _expression_errors(rule.when, known)
        yield from _call_errors(rule, known, _typed_by_customer(playbook), workspace)
    for name in playbook.templates:
        yield from _template_errors(name, known, workspace)
    by_request = (need.request_id for need in playbook.needs.values() if isinstance(need, LogsNeed))
    for field in filter(None, [*playbook.wanted_fields, *by_request]):
        if field not in {*BUILT_IN_FIELDS, *workspace.settings.fields}:
            yield f"there is no field {field}; give its pattern under [fields] in {SETTINGS_FILE}"


def _typed_by_customer(playbook: Playbook) -> set[str]:
    names = {"fields"}
    for name, expression in playbook.facts.items():
        if names & names_in_expression(expression):
            names.add(name)
    return names


def _call_errors(
    rule: Rule, known: frozenset[str], typed: set[str], workspace: Workspace
) -> Iterator[str]:
    if rule.call is None:
        return
    workflow = workspace.settings.workflows.get(rule.call)
    if workflow is None:
        yield f"there is no [workflows.{rule.call}] in {SETTINGS_FILE}"
    elif workflow.arguments.keys() != rule.arguments.keys():
        yield f"{rule.call} takes exactly these arguments: {', '.join(workflow.arguments)}"
    for name, expression in rule.arguments.items():
        yield from _expression_errors(expression, known)
        if typed & names_in_expression(expression):
            yield f"the argument {name} must come from evidence, not from what the customer typed"


def _route_errors(
    routes: Iterable[Route], known: frozenset[str], workspace: Workspace
) -> Iterator[str]:
    for route in routes:
        yield from _unknown_teams([route.team], workspace)
        yield from _expression_errors(route.when, known)


def _unknown_teams(teams: Iterable[str], workspace: Workspace) -> Iterator[str]:
    for team in set(teams) - workspace.teams:
        yield f"there is no team {team!r}; add it to `teams` in {SETTINGS_FILE}"


def _expression_errors(expression: str | None, known: frozenset[str]) -> Iterator[str]:
    try:
        for name in sorted(names_in_expression(expression or "true") - known):
            yield f"{expression!r} uses {name}, which is not a need or an earlier fact"
    except TemplateError as error:
        yield f"{expression!r} is not a valid expression: {str(error).rstrip('.')}"


def _template_errors(name: str, known: frozenset[str], workspace: Workspace) -> Iterator[str]:
    paths = [name, *(f"{language}/{name}" for language in workspace.settings.languages)]
    sources = {path: workspace.templates[path] for path in paths if path in workspace.templates}
    if not sources:
        yield f"there is no file templates/{name}"
    for path, source in sources.items():
        for unknown in sorted(names_in_template(source) - known):
            yield f"templates/{path} uses {unknown}, which is not a need or a fact of this playbook"
