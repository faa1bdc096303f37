"""Options that several commands share."""

from pathlib import Path
from typing import Annotated
from zipfile import BadZipFile, ZipFile

import typer
from pydantic import TypeAdapter, ValidationError

from deskhand.domain.base import Tenant
from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.options import ReadOptions


def validate_tenant(given: str | None) -> str | None:
    try:
        return None if given is None else TypeAdapter(Tenant).validate_python(given)
    except ValidationError:
        raise typer.BadParameter(
            "use up to 63 letters, digits, dots, dashes and underscores"
        ) from None


FileArgument = Annotated[Path, typer.Argument(help="The file to read, or - for standard input.")]
FilesArgument = Annotated[list[Path], typer.Argument(help="The files to read.", show_default=False)]
TicketId = Annotated[str, typer.Argument(help="A ticket's or a thread's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
TenantName = Annotated[
    str, typer.Option("--tenant", callback=validate_tenant, help="The tenant to act on.")
]
ColumnsOption = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=HEADER", help="Name the column that holds a field."),
]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if it is not recognised.")]
ReplaceNewer = Annotated[
    bool, typer.Option("--replace-newer", help="Replace even what has a later updated_at.")
]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2026."),
]


def check_writable(*files: Path | None) -> None:
    """Call it before the work, which may take long."""
    for file in filter(None, files):
        if file.is_dir() or not file.parent.is_dir():
            cause = "it is a folder" if file.is_dir() else f"there is no folder {file.parent}"
            raise InputError(f"Cannot write {file}: {cause}.")


def check_replaceable(file: Path, what: str, manifest: str) -> None:
    """Refuses to overwrite a file of another kind, which the user may have meant as input."""
    check_writable(file)
    if file.exists() and not (file.is_file() and _is_empty_or_holds(file, manifest)):
        raise InputError(f"{file} is there already, and is not {what}. Name a new file to write.")


def _is_empty_or_holds(file: Path, manifest: str) -> bool:
    try:
        with ZipFile(file) as archive:
            return manifest in archive.namelist()
    except BadZipFile:
        return not file.stat().st_size


def read_options(
    tenant: str,
    columns: list[str] | None,
    encoding: str | None,
    day_first: bool | None = None,
    decimal_comma: bool | None = None,
) -> ReadOptions:
    named = {}
    for given in columns or []:
        field, _, header = given.partition("=")
        if not (field.strip() and header.strip()):
            raise InputError(
                f"--column {given}: write it as FIELD=HEADER, such as text=Description."
            )
        named[field.strip()] = header.strip()
    return ReadOptions(named, encoding, day_first, tenant, decimal_comma)
