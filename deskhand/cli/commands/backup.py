"""deskhand backup and deskhand restore"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from deskhand.app.database import database_url
from deskhand.app.settings import read_environment
from deskhand.cli import options
from deskhand.cli.output import counted, note, show
from deskhand.store import backup as backups
from deskhand.workspace.loader import load_workspace


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Write every tenant's data to one file. Workers may keep running."""
    options.check_replaceable(file, "a backup", backups.MANIFEST)
    with _database() as url:
        manifest = backups.back_up(url, file)
    show(f"Wrote {_contents(manifest)} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    nothing_since: Annotated[
        bool,
        typer.Option(
            "--nothing-since",
            help="No worker or helpdesk ran after the backup began, so sending is not held.",
        ),
    ] = False,
) -> None:
    """Load a backup into an empty database. What may have been sent since is not sent again."""
    with _database() as url:
        manifest = backups.restore(url, file, hold_sending=not nothing_since)
    show(f"Restored {_contents(manifest)}, as of {manifest.taken_at:%Y-%m-%d %H:%M} UTC.")
    if not nothing_since:
        note(
            "Replies and calls now go to a person, since they may have been sent already. Next:\n"
            "  1. Stop the old workers, and start the new ones.\n"
            "  2. Publish again the tickets that came after the backup.\n"
            "  3. Run `deskhand forget` again for anyone who has been erased since then.\n"
            "  4. Run `deskhand resume --after-restore`."
        )


@contextmanager
def _database() -> Iterator[str]:
    environment = read_environment()
    folder = environment.workspace.resolve()
    # A mistyped folder must not get a private database of its own.
    load_workspace(folder)
    with database_url(environment) as url:
        yield url


def _contents(manifest: backups.BackupManifest) -> str:
    conversations = counted(manifest.tables["conversations"].rows, "conversation")
    rows = sum(table.rows for table in manifest.tables.values())
    return f"{conversations} ({counted(rows, 'row')})"
