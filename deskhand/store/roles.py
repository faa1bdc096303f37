"""The role that a user who bypasses row-level security switches to, so that it applies."""

from typing import Any

import psycopg
from psycopg import sql

from deskhand.domain.errors import DeskhandError
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "roles")

_Connection = psycopg.Connection[tuple[Any, ...]]


def restricted_role(connection: _Connection) -> str:
    [(role,)] = connection.execute(_SQL["restricted_role"])
    return str(role)


def grant_restricted_role(connection: _Connection) -> None:
    """Creates the role if this user needs one, and lets it use every table."""
    if _is_set_up(connection):
        return
    role = restricted_role(connection)
    names = {"role": sql.Identifier(role)}
    if connection.execute(_SQL["role_exists"], [role]).fetchone() is None:
        user, database = connection.info.user, connection.info.dbname
        try:
            connection.execute(sql.SQL(_SQL["create_role"]).format(**names))
        except psycopg.errors.InsufficientPrivilege:
            raise DeskhandError(
                f"The Postgres user {user} has BYPASSRLS, and may not create a role to which "
                f"row-level security applies. Make it the owner of the database {database}, "
                "give it CREATEROLE, or take BYPASSRLS away."
            ) from None
    connection.execute(sql.SQL(_SQL["grant_tables"]).format(**names))


def check_restricted_role(connection: _Connection) -> None:
    if not _is_set_up(connection):
        raise DeskhandError(
            "This Postgres user bypasses row-level security, and has no restricted role yet. "
            "`deskhand doctor`, run as the same user, sets one up."
        )


def _is_set_up(connection: _Connection) -> bool:
    if connection.execute(_SQL["bypasses_row_security"]).fetchone() != (True,):
        return True
    granted = connection.execute(_SQL["has_every_table"], [restricted_role(connection)])
    return granted.fetchone() == (True,)
