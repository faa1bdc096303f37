"""A whole database as one zip file, and back. It needs no pg_dump."""

import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import psycopg
from psycopg import sql
from pydantic import ValidationError

from deskhand.domain.base import Instant, Model
from deskhand.domain.errors import DeskhandError, InputError
from deskhand.store.migrate import PgConnection, migrate, migrations
from deskhand.store.queries import load_queries
from deskhand.store.timeouts import TimedConnection

FORMAT = 1

_SQL = load_queries(__package__, "backup")
MANIFEST, _TABLES = "deskhand-backup.json", "tables/"
_CHUNK_BYTES = 1 << 22


class _Head(Model):
    format: int


class Table(Model):
    columns: list[str]
    rows: int


class BackupManifest(_Head):
    migration: int
    taken_at: Instant
    tables: dict[str, Table]
    sequences: dict[str, int]


def back_up(url: str, file: Path) -> BackupManifest:
    """The file appears whole or not at all, and only its owner may read it."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as scratch:
        draft = Path(scratch) / "draft"
        draft.touch(0o600)
        with _snapshot(url) as link, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            manifest = _write_tables(link, archive)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(file)
    return manifest


def restore(url: str, file: Path, *, hold_sending: bool = True) -> BackupManifest:
    """One transaction, so a file that turns out to be damaged leaves the database as it was."""
    try:
        with ZipFile(file) as archive:
            manifest = _read_manifest(archive, file)
            with _transaction(url) as link:
                _clear_if_unused(link)
                migrate(link, manifest.migration)
                _read_tables(link, archive, manifest)
                migrate(link)
                _move_log_on(link)
                if hold_sending:
                    link.execute(_SQL["hold_sending"], [datetime.now(UTC)])
    except (BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, ValidationError):
        raise InputError(
            f"{file} is cut short or damaged, or is not a Deskhand backup. Nothing was restored."
        ) from None
    return manifest


@contextmanager
def _snapshot(url: str) -> Iterator[PgConnection]:
    """The lock has its own connection, or the snapshot would be taken before the wait for it."""
    with _transaction(url) as lock:
        lock.execute(_SQL["keep_schema_still"])
        with _transaction(url, is_snapshot=True) as link:
            yield link


@contextmanager
def _transaction(url: str, *, is_snapshot: bool = False) -> Iterator[PgConnection]:
    """As the tables' owner, and without migrating: a backup is what one takes before that."""
    try:
        with TimedConnection.connect(url, autocommit=True) as link:
            if is_snapshot:
                link.isolation_level, link.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
            with link.transaction():
                link.execute(_SQL["settings"], [link.name])
                yield link
    except psycopg.Error as error:
        # The message about an address that cannot be parsed would quote its password.
        is_parsed = error.sqlstate or isinstance(error, psycopg.OperationalError)
        why = str(error).partition("\n")[0] if is_parsed else "not a Postgres address"
        raise DeskhandError(
            f"Postgres failed ({why}), and nothing was changed. DESKHAND_DATABASE_URL must name "
            "a database with the pgvector extension, and the user who owns Deskhand's schema."
        ) from error


def _write_tables(link: PgConnection, archive: ZipFile) -> BackupManifest:
    taken_at = datetime.now(UTC)
    if not (shapes := _tables(link)):
        raise InputError("The database holds nothing of Deskhand's, so there is no backup.")
    tables = {name: _write_table(link, archive, name, each) for name, each in shapes.items()}
    [(level,)] = link.execute(_SQL["level"])
    sequences: dict[str, int] = dict(link.execute(_SQL["sequences"]).fetchall())
    return BackupManifest(
        format=FORMAT, migration=level, taken_at=taken_at, tables=tables, sequences=sequences
    )


def _write_table(link: PgConnection, archive: ZipFile, name: str, columns: list[str]) -> Table:
    cursor = link.cursor()
    with (
        archive.open(_TABLES + name, "w", force_zip64=True) as member,
        cursor.copy(_about("copy_out", name, columns)) as copy,
    ):
        for row in copy:
            member.write(row)
    return Table(columns=columns, rows=cursor.rowcount)


def _read_manifest(archive: ZipFile, file: Path) -> BackupManifest:
    text = archive.read(MANIFEST)
    if (format := _Head.model_validate_json(text).format) > FORMAT:
        raise InputError(
            f"{file} has backup format {format}, and this Deskhand reads format {FORMAT}. "
            "Upgrade Deskhand to restore it."
        )
    manifest = BackupManifest.model_validate_json(text)
    if manifest.migration > max(migrations()):
        raise InputError(
            f"{file} has migration {manifest.migration}, from a newer Deskhand. "
            "Upgrade Deskhand to restore it."
        )
    return manifest


def _clear_if_unused(link: PgConnection) -> None:
    link.execute(_SQL["keep_others_out"])
    for name in _tables(link):
        link.execute(_about("lock", name))
        if link.execute(_about("has_data", name)).fetchone() == (True,):
            raise InputError(
                f"The database is not empty: it has {name.replace('_', ' ')}. Restore into a new "
                "workspace, or point DESKHAND_DATABASE_URL at a new database. Nothing was changed."
            )
    link.execute(_SQL["drop_schema"])


def _read_tables(link: PgConnection, archive: ZipFile, manifest: BackupManifest) -> None:
    if strangers := manifest.tables.keys() - _tables(link).keys():
        raise InputError(
            f"The backup has tables that Deskhand did not make: {', '.join(sorted(strangers))}. "
            "Nothing was restored."
        )
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(manifest.tables, ()))
    for child, parent in link.execute(_SQL["references"]):
        order.add(child, parent)
    for name in order.static_order():
        link.execute(_about("open_table", name))
        _read_table(link, archive, name, manifest.tables[name])
        link.execute(_about("analyse", name))
        link.execute(_about("guard_table", name))
    link.cursor().executemany(_SQL["set_sequence"], list(manifest.sequences.items()))


def _read_table(link: PgConnection, archive: ZipFile, name: str, table: Table) -> None:
    """A command for each chunk, or libpq would buffer all that the server has yet to take."""
    cursor, rows = link.cursor(), 0
    try:
        with archive.open(_TABLES + name) as member:
            while chunk := member.read(_CHUNK_BYTES) + member.readline():
                with cursor.copy(_about("copy_in", name, table.columns)) as copy:
                    copy.write(chunk)
                rows += cursor.rowcount
    except psycopg.DataError as error:
        raise BadZipFile from error
    if rows != table.rows:
        raise BadZipFile


def _move_log_on(link: PgConnection) -> None:
    [(offset,)] = link.execute(_SQL["next_offset"])
    link.execute(sql.SQL(_SQL["set_offset"]).format(offset=offset))


def _tables(link: PgConnection) -> dict[str, list[str]]:
    return dict(link.execute(_SQL["tables"]).fetchall())


def _about(query: str, table: str, columns: Sequence[str] = ()) -> sql.Composed:
    listed = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL(_SQL[query]).format(table=sql.Identifier("deskhand", table), columns=listed)
