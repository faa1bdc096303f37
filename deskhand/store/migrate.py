"""Brings a database up to this release's schema."""

from importlib.resources import files
from typing import Any

import psycopg

from deskhand.domain.errors import DeskhandError
from deskhand.store.roles import check_restricted_role, grant_restricted_role

_EXISTS = "select from pg_tables where schemaname = 'deskhand' and tablename = 'migrations'"
_PREPARE = """
    create schema if not exists deskhand;
    create table deskhand.migrations (
        number integer primary key, applied_at timestamptz not null default now())
"""

PgConnection = psycopg.Connection[tuple[Any, ...]]


def migrations() -> dict[int, str]:
    folder = files("deskhand.store") / "migrations"
    return {int(each.name.split("_")[0]): each.read_text("utf-8") for each in folder.iterdir()}


def migrate(connection: PgConnection, level: int | None = None) -> None:
    """One transaction under one lock: of two processes that start at once, the second waits."""
    known = migrations()
    with connection.transaction():
        connection.execute("select pg_advisory_xact_lock(hashtext('deskhand.migrations'))")
        applied = _applied(connection)
        _refuse_newer(applied)
        missing = sorted(each for each in known.keys() - applied if level is None or each <= level)
        for number in missing:
            connection.execute(known[number])
            connection.execute("insert into deskhand.migrations values (%s)", [number])
        grant_restricted_role(connection)


def check_migrated(connection: PgConnection) -> None:
    """Checks without migrating: a read-only command must not upgrade under running workers."""
    is_set_up = connection.execute(_EXISTS).fetchone() is not None
    applied = _applied(connection) if is_set_up else set()
    _refuse_newer(applied)
    if migrations().keys() - applied:
        raise DeskhandError(
            "This database is empty, or belongs to an older Deskhand. "
            "`deskhand run` sets it up or upgrades it."
        )
    check_restricted_role(connection)


def _refuse_newer(applied: set[int]) -> None:
    if newer := applied - migrations().keys():
        raise DeskhandError(
            f"This database has migration {max(newer)}, from a newer Deskhand. "
            "Upgrade Deskhand to open it."
        )


def _applied(connection: PgConnection) -> set[int]:
    if connection.execute(_EXISTS).fetchone() is None:
        connection.execute(_PREPARE)
    return {number for (number,) in connection.execute("select number from deskhand.migrations")}
