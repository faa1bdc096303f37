"""What a newcomer tells `init`, checked before anything is created."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import typer

from deskhand.cli.doc_audiences import parse_audience_option
from deskhand.cli.output import Problems, note
from deskhand.discovery.openings import Opening, read_openings
from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.web.urls import is_url, parse_url
from deskhand.store.auth.accounts import check_name

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Export:
    file: Path
    openings: list[Opening]


@dataclass(frozen=True)
class Answers:
    docs: str | Path | None
    """A site's URL, or a folder."""
    audience: str | None
    export: Export | None
    admin: str | None


def from_options(
    docs: str | None,
    audience: str | None,
    export: Path | None,
    admin: str | None,
    read_options: ReadOptions,
) -> Answers:
    if audience and not docs:
        raise InputError("--audience says who may read the docs, so it goes with --docs.")
    parse_audience_option(audience)
    return Answers(
        docs=_docs(docs) if docs else None,
        audience=audience,
        admin=_admin(admin) if admin else None,
        export=_export(export, read_options) if export else None,
    )


def ask_folder(check: Callable[[Path], None]) -> Path:
    def folder(typed: str) -> Path:
        check(path := _path(typed))
        return path

    return _ask("A new folder for the workspace", folder, default="support") or Path()


def ask(read_options: ReadOptions) -> Answers:
    note("Press Enter to skip any of the next questions. Each step can be taken later.")
    docs = _ask("Your help centre's address, or a folder of docs", _docs)
    is_public = docs and typer.confirm("May anyone who writes in read those docs?", err=True)
    export = _ask(
        "An export of past tickets (CSV, JSON, Excel or mbox)",
        lambda typed: _export(_path(typed), read_options),
    )
    admin = _ask("The first admin's name or e-mail address", _admin)
    return Answers(docs, "public" if is_public else "internal", export, admin)


def _ask(question: str, parse: Callable[[str], _Value], default: str = "") -> _Value | None:
    while typed := typer.prompt(question, default, show_default=bool(default), err=True).strip():
        try:
            return parse(typed)
        except InputError as error:
            note(str(error))
    return None


def _path(typed: str) -> Path:
    """Expands `~`, and strips the quotes around a file that was dragged into the terminal."""
    return Path(typed.strip("'\"")).expanduser()


def _docs(typed: str) -> str | Path:
    if is_url(typed):
        return parse_url(typed)
    if not (path := _path(typed)).exists():
        raise InputError(f"There is no folder {path}. A site's address starts with https://.")
    return path


def _export(file: Path, read_options: ReadOptions) -> Export:
    """A row that cannot be read is reported, and is no reason to stop."""
    openings = list(Problems().report_skipped(read_openings(file, read_options)))
    if not any(each.text for each in openings):
        raise InputError(f"{file} holds no message from a customer.")
    return Export(file, openings)


def _admin(name: str) -> str:
    check_name(name)
    return name
