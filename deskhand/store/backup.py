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


class _ManifestHeader(Model):
    format: int


class Table(Model):
    columns: list[str]
    rows: int


class BackupManifest(_ManifestHeader):
    migration: int
    taken_at: Instant
    tables: dict[str, Table]
    sequences: dict[str, int]


def back_up(url: str, file: Path) -> BackupManifest:
    """The file appears whole or not at all, and only its owner may read it."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as scratch:
        partial_file = Path(scratch) / "draft"
        partial_file.touch(0o600)
        with (
            _snapshot(url) as connection,
            ZipFile(partial_file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            manifest = _write_tables(connection, archive)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        with partial_file.open("rb") as written:
            os.fsync(written.fileno())
        partial_file.replace(file)
    return manifest


def restore(url: str, file: Path, *, hold_sending: bool = True) -> BackupManifest:
    """One transaction, so a file that turns out to be damaged leaves the database as it was."""
    try:
        with ZipFile(file) as archive:
            manifest = _read_manifest(archive, file)
            with _transaction(url) as connection:
                _clear_if_unused(connection)
                migrate(connection, manifest.migration)
                _read_tables(connection, archive, manifest)
                migrate(connection)
                _advance_log_offset(connection)
                if hold_sending:
                    connection.execute(_SQL["hold_sending"], [datetime.now(UTC)])
    except (BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, ValidationError):
        raise InputError(
            f"{file} is cut short or damaged, or is not a Deskhand backup. Nothing was restored."
        ) from None
    return manifest


@contextmanager
def _snapshot(url: str) -> Iterator[PgConnection]:
    """Locks on a second connection, or the snapshot would predate the wait for the lock."""
    with _transaction(url) as lock:
        lock.execute(_SQL["lock_migrations_shared"])
        with _transaction(url, is_snapshot=True) as connection:
            yield connection


@contextmanager
def _transaction(url: str, *, is_snapshot: bool = False) -> Iterator[PgConnection]:
    """Connects as the tables' owner and does not migrate, since backups precede upgrades."""
    try:
        with TimedConnection.connect(url, autocommit=True) as connection:
            if is_snapshot:
                connection.isolation_level, connection.read_only = (
                    psycopg.IsolationLevel.REPEATABLE_READ,
                    True,
                )
            with connection.transaction():
                connection.execute(_SQL["settings"], [connection.name])
                yield connection
    except psycopg.Error as error:
        # The message about an address that cannot be parsed would quote its password.
        is_parsed = error.sqlstate or isinstance(error, psycopg.OperationalError)
        why = str(error).partition("\n")[0] if is_parsed else "not a Postgres address"
        raise DeskhandError(
            f"Postgres failed ({why}), and nothing was changed. DESKHAND_DATABASE_URL must name "
            "a database with the pgvector extension, and the user who owns Deskhand's schema."
        ) from error


def _write_tables(connection: PgConnection, archive: ZipFile) -> BackupManifest:
    taken_at = datetime.now(UTC)
    if not (columns_by_table := _tables(connection)):
        raise InputError("The database holds nothing of Deskhand's, so there is no backup.")
    tables = {
        name: _write_table(connection, archive, name, each)
        for name, each in columns_by_table.items()
    }
    [(level,)] = connection.execute(_SQL["latest_migration"])
    sequences: dict[str, int] = dict(connection.execute(_SQL["sequences"]).fetchall())
    return BackupManifest(
        format=FORMAT, migration=level, taken_at=taken_at, tables=tables, sequences=sequences
    )


def _write_table(
    connection: PgConnection, archive: ZipFile, name: str, columns: list[str]
) -> Table:
    cursor = connection.cursor()
    with (
        archive.open(_TABLES + name, "w", force_zip64=True) as member,
        cursor.copy(_table_query("copy_out", name, columns)) as copy,
    ):
        for row in copy:
            member.write(row)
    return Table(columns=columns, rows=cursor.rowcount)


def _read_manifest(archive: ZipFile, file: Path) -> BackupManifest:
    text = archive.read(MANIFEST)
    if (format := _ManifestHeader.model_validate_json(text).format) > FORMAT:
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


def _clear_if_unused(connection: PgConnection) -> None:
    connection.execute(_SQL["lock_migrations"])
    for name in _tables(connection):
        connection.execute(_table_query("lock", name))
        if connection.execute(_table_query("has_data", name)).fetchone() == (True,):
            raise InputError(
                f"The database is not empty: it has {name.replace('_', ' ')}. Restore into a new "
                "workspace, or point DESKHAND_DATABASE_URL at a new database. Nothing was changed."
            )
    connection.execute(_SQL["drop_schema"])


def _read_tables(connection: PgConnection, archive: ZipFile, manifest: BackupManifest) -> None:
    if unknown := manifest.tables.keys() - _tables(connection).keys():
        raise InputError(
            f"The backup has tables that Deskhand did not make: {', '.join(sorted(unknown))}. "
            "Nothing was restored."
        )
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(manifest.tables, ()))
    for child, parent in connection.execute(_SQL["references"]):
        order.add(child, parent)
    for name in order.static_order():
        connection.execute(_table_query("disable_row_security", name))
        _read_table(connection, archive, name, manifest.tables[name])
        connection.execute(_table_query("analyse", name))
        connection.execute(_table_query("enable_row_security", name))
    connection.cursor().executemany(_SQL["set_sequence"], list(manifest.sequences.items()))


def _read_table(connection: PgConnection, archive: ZipFile, name: str, table: Table) -> None:
    """Uses one COPY per chunk, or libpq would buffer all that the server has yet to take."""
    cursor, rows = connection.cursor(), 0
    try:
        with archive.open(_TABLES + name) as member:
            while chunk := member.read(_CHUNK_BYTES) + member.readline():
                with cursor.copy(_table_query("copy_in", name, table.columns)) as copy:
                    copy.write(chunk)
                rows += cursor.rowcount
    except psycopg.DataError as error:
        raise BadZipFile from error
    if rows != table.rows:
        raise BadZipFile


def _advance_log_offset(connection: PgConnection) -> None:
    [(offset,)] = connection.execute(_SQL["next_offset"])
    connection.execute(sql.SQL(_SQL["set_offset"]).format(offset=offset))


def _tables(connection: PgConnection) -> dict[str, list[str]]:
    return dict(connection.execute(_SQL["tables"]).fetchall())


def _table_query(query: str, table: str, columns: Sequence[str] = ()) -> sql.Composed:
    listed = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL(_SQL[query]).format(table=sql.Identifier("deskhand", table), columns=listed)
