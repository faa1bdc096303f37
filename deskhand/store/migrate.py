"""Brings a database up to this release's schema."""

from importlib.resources import files
from typing import Any

import psycopg

from deskhand.domain.errors import DeskhandError

RESTRICTED_ROLE = "deskhand_restricted"

_PREPARE = """
    create schema if not exists deskhand;
    create table deskhand.migrations (
        number integer primary key, applied_at timestamptz not null default now())
"""
# Roles belong to the whole server, so another database's first start may be creating it too.
_RESTRICT = f"""
    do $$ begin
        create role {RESTRICTED_ROLE} nologin nobypassrls;
    exception when duplicate_object or unique_violation then null;
    end $$;
    grant usage on schema deskhand to {RESTRICTED_ROLE};
    grant select, insert, update, delete on all tables in schema deskhand to {RESTRICTED_ROLE}
"""
_IS_RESTRICTED = f"""
    select has_table_privilege(oid, 'deskhand.events', 'insert')
    from pg_roles where rolname = '{RESTRICTED_ROLE}'
"""

Connection = psycopg.Connection[tuple[Any, ...]]


def migrations() -> dict[int, str]:
    folder = files("deskhand.store") / "migrations"
    return {int(each.name.split("_")[0]): each.read_text() for each in folder.iterdir()}


def migrate(connection: Connection) -> None:
    """One transaction under one lock: of two processes that start at once, the second waits."""
    known = migrations()
    with connection.transaction():
        connection.execute("select pg_advisory_xact_lock(hashtext('deskhand.migrations'))")
        applied = _applied(connection)
        if newer := applied - known.keys():
            raise DeskhandError(
                f"This database has migration {max(newer)}, from a newer Deskhand. "
                "Upgrade Deskhand to open it."
            )
        missing = sorted(known.keys() - applied)
        for number in missing:
            connection.execute(known[number])
            connection.execute("insert into deskhand.migrations values (%s)", [number])
        if bypasses_row_security(connection) and (
            missing or connection.execute(_IS_RESTRICTED).fetchone() != (True,)
        ):
            connection.execute(_RESTRICT)


def bypasses_row_security(connection: Connection) -> bool:
    query = "select rolsuper or rolbypassrls from pg_roles where rolname = current_user"
    return connection.execute(query).fetchone() == (True,)


def _applied(connection: Connection) -> set[int]:
    exists = "select from pg_tables where schemaname = 'deskhand' and tablename = 'migrations'"
    if connection.execute(exists).fetchone() is None:
        connection.execute(_PREPARE)
    return {number for (number,) in connection.execute("select number from deskhand.migrations")}
