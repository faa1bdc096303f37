"""deskhand init"""

import re
import shlex
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli.output import note
from deskhand.domain.errors import InputError
from deskhand.workspace.loader import STATE_FOLDER

_SAMPLE_TODAY = date(2026, 3, 16)
_ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d(?!\d)")

_NEXT = """
  deskhand docs add YOUR_HELP_ARTICLES --audience public
  deskhand train YOUR_LABELLED_TICKETS.csv
  deskhand triage YOUR_TICKETS.csv"""
_NEXT_WITH_SAMPLE = """
  deskhand docs add docs
  deskhand records add records/*.csv
  deskhand logs add logs/app.jsonl
  deskhand triage tickets.jsonl"""


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to create it in.")],
    sample: Annotated[bool, typer.Option("--sample", help="Copy the sample shop.")] = False,
) -> None:
    """Create a workspace."""
    create_workspace(folder, sample=sample)
    go_there = "" if folder == Path() else f"\n  cd {shlex.quote(str(folder))}"
    note(f"Made a workspace. Next:{go_there}{_NEXT_WITH_SAMPLE if sample else _NEXT}")


def create_workspace(folder: Path, *, sample: bool) -> None:
    source = Path(__file__).parents[1] / ("sample" if sample else "blank")
    files = {
        folder / path.relative_to(source): path for path in source.rglob("*") if path.is_file()
    }
    if taken := sorted(target for target in files if target.exists()):
        raise InputError(f"{taken[0]} already exists. Choose another folder; nothing was changed.")
    for target, path in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(_as_of_today(path.read_text(encoding="utf-8")), encoding="utf-8")
    (folder / "templates").mkdir(exist_ok=True)
    (folder / STATE_FOLDER).mkdir(exist_ok=True)
    # The private database lives there, and must stay out of the team's repository.
    (folder / STATE_FOLDER / ".gitignore").write_text("*\n")


def _as_of_today(text: str) -> str:
    """Keeps the sample's orders and log lines recent, whenever it is copied."""
    shift = datetime.now(UTC).date() - _SAMPLE_TODAY
    return _ISO_DATE.sub(lambda day: str(date.fromisoformat(day[0]) + shift), text)
