"""deskhand backup and deskhand restore"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import options
from deskhand.cli.environment import read_environment
from deskhand.cli.output import counted, note, show
from deskhand.cli.wiring import database_url
from deskhand.connectors.workspace import load_workspace
from deskhand.store import backup as backups


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Write every tenant's data to one file. Workers may keep running."""
    options.check_replaceable(file, "a backup", backups.MANIFEST)
    with _database() as url:
        manifest = backups.back_up(url, file)
    show(f"Wrote {_contents(manifest)} to {file}.")


def restore(file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")]) -> None:
    """Load a backup into an empty database."""
    with _database() as url:
        restored = backups.restore(url, file)
    manifest = restored.manifest
    show(f"Restored {_contents(manifest)}, as of {manifest.taken_at:%Y-%m-%d %H:%M} UTC.")
    note("Run `deskhand forget` again for anyone who has been erased since then.")
    if restored.waiting:
        note(
            f"{counted(restored.waiting, 'event')} had yet to be handled. If the old workers ran "
            "on after the backup, run `deskhand pause` first, or replies may go twice."
        )


@contextmanager
def _database() -> Iterator[str]:
    environment = read_environment()
    folder = environment.workspace.resolve()
    # A mistyped folder must not get a private database of its own.
    load_workspace(folder)
    with database_url(environment) as url:
        yield url


def _contents(manifest: backups.Manifest) -> str:
    rows = sum(table.rows for table in manifest.tables.values())
    return (
        f"{counted(manifest.tables['conversations'].rows, 'conversation')} ({counted(rows, 'row')})"
    )
