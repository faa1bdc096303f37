"""Results go to standard output; progress and warnings to standard error."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from deskhand.domain.models import Advance
from deskhand.handlers.intake.skipped_rows import Skipped

_Item = TypeVar("_Item")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MAX_NOTES = 20

# Markup is off, so that brackets in a customer's text stay text.
_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _printable(text: object) -> str:
    """Removes control characters, with which a ticket's text could control the terminal."""
    return _CONTROL_CHARACTERS.sub("", str(text))


def show(text: str = "", style: str | None = None) -> None:
    _stdout().print(_printable(text), style=style, soft_wrap=True)


def show_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value) + "\n")


def show_table(
    headers: Iterable[str], rows: Iterable[Iterable[object]], if_empty: str = ""
) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(_printable, row))
    if if_empty and not table.rows:
        note(if_empty)
    else:
        _stdout().print(table)


def note(text: str) -> None:
    _stderr.print(_printable(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _stdout() -> Console:
    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, highlight=False, emoji=False, width=width)


class _PlainHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


class _JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """A traceback is left out, since an exception's message may quote a customer."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        sys.stderr.write(json.dumps(line) + "\n")


def show_logs(*, as_json: bool) -> None:
    """Libraries' own logs stay quiet: their failures reach the user as our errors."""
    logging.getLogger().addHandler(logging.NullHandler())
    ours = logging.getLogger("deskhand")
    ours.setLevel(logging.INFO)
    ours.handlers = [_JsonHandler() if as_json else _PlainHandler()]


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int | None], Advance]]:
    """Yields a function that starts a bar from a label and a total."""
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=_stderr,
        disable=not _stderr.is_terminal,
        redirect_stdout=False,
    )

    def start(label: str, total: int | None) -> Advance:
        if progress.disable:
            note(f"{label}…")
        return partial(progress.advance, progress.add_task(label, total=total))

    with progress:
        yield start


class Problems:
    """Reports the items that a reader skipped, and fails the command at the end if any was bad."""

    def __init__(self) -> None:
        self.faults = self._note_count = 0

    def report_skipped(self, items: Iterable[_Item | Skipped]) -> Iterator[_Item]:
        for item in items:
            if isinstance(item, Skipped):
                self.report(item)
            else:
                yield item

    def report(self, skipped: Skipped) -> None:
        self.faults += not skipped.harmless
        self._note_count += skipped.harmless
        if not skipped.harmless or self._note_count <= _MAX_NOTES:
            note(f"{'Note' if skipped.harmless else 'Skipped'}: {skipped.place}: {skipped.reason}")

    def finish(self) -> None:
        if self._note_count > _MAX_NOTES:
            note(f"…and {self._note_count - _MAX_NOTES:,} more such notes.")
        if self.faults:
            note(f"{counted(self.faults, 'item')} could not be used; see above.")
            raise typer.Exit(1)
