"""deskhand dead-letters"""

import sys
from collections.abc import Iterator
from itertools import count
from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.output import show, show_table
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.store.auth.audit import COMMAND_LINE
from deskhand.store.repositories.failures import Failures

_PAGE_SIZE = 200

commands = typer.Typer(no_args_is_help=True, help="List, retry and dismiss dead letters.")

Ids = Annotated[list[str] | None, typer.Argument(help="As `list` shows them.", show_default=False)]
AllOption = Annotated[bool, typer.Option("--all", help="Every waiting dead letter.")]


@commands.command("list")
def list_letters(
    tenant: options.TenantName = DEFAULT_TENANT, as_json: options.AsJson = False
) -> None:
    """List the dead letters that nobody has retried or dismissed, newest first."""
    with open_app() as app:
        letters = _waiting(Failures(app.database, tenant))
        if as_json:
            sys.stdout.writelines(each.to_json() + "\n" for each in letters)
        else:
            headers = ["Id", "When", "Stage", "About", "Reason"]
            show_table(headers, map(_row, letters), if_empty="There are none.")


@commands.command()
def retry(
    ids: Ids = None, every: AllOption = False, tenant: options.TenantName = DEFAULT_TENANT
) -> None:
    """Process dead letters again, once the cause is fixed. Exits with 1 if any fails again."""
    failed = False
    with open_app() as app:
        failures = Failures(app.database, tenant)
        for letter in _selected(failures, ids, every):
            try:
                again = app.retrier.retry(letter)
            except InputError as error:
                outcome, failed = f"still cannot be read: {error}", True
            else:
                failures.settle_letter(letter, COMMAND_LINE, "retried a dead letter")
                outcome = f"failed again: {again.reason}" if again else "went through"
                failed |= again is not None
            show(f"{letter.id} {outcome}.")
    raise typer.Exit(failed)


@commands.command()
def dismiss(
    ids: Ids = None, every: AllOption = False, tenant: options.TenantName = DEFAULT_TENANT
) -> None:
    """Remove dead letters from the list. They stay in the event log."""
    with open_app() as app:
        failures = Failures(app.database, tenant)
        for letter in _selected(failures, ids, every):
            failures.settle_letter(letter, COMMAND_LINE, "dismissed a dead letter")
            show(f"{letter.id} is dismissed.")


def _waiting(failures: Failures) -> Iterator[AnyEvent]:
    for offset in count(0, _PAGE_SIZE):
        yield from (page := failures.letters(offset, _PAGE_SIZE))
        if len(page) < _PAGE_SIZE:
            return


def _selected(failures: Failures, ids: list[str] | None, every: bool) -> Iterator[AnyEvent]:
    if bool(ids) == every:
        raise InputError("Name some dead letters by their ids, or give --all.")
    # List all the ids first: handling a letter shifts the pages, and a failed retry adds one.
    for id in ids or [each.id for each in _waiting(failures)]:
        if (letter := failures.letter(id)) is None:
            raise InputError(f"No dead letter {id} is waiting. See `deskhand dead-letters list`.")
        yield letter


def _row(event: AnyEvent) -> list[str]:
    letter = event.data
    about = event.subject if event.causationid else letter.origin
    return [event.id, f"{event.time:%Y-%m-%d %H:%M}", letter.stage, about, letter.reason]
