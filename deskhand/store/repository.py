"""The base class of the repositories, most of whose methods run a single statement."""

from typing import Any

from psycopg.abc import Params

from deskhand.store.database import BOOKKEEPING, Database, Rows
from deskhand.store.migrate import PgConnection


class Repository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _query(self, tenant: str, sql: str, values: Params | None = None, **options: Any) -> Rows:
        """Runs one statement in a transaction of its own, which sees only this tenant."""
        with self._database.as_tenant(tenant) as connection:
            return fetch_rows(connection, sql, values, **options)

    def _query_as_service(self, sql: str, values: Params | None = None, **options: Any) -> Rows:
        """The same, for every tenant. It ignores erasures, so it must store no customer's data."""
        with self._database.as_service() as connection:
            return fetch_rows(connection, sql, values, **options)

    def _read_as_service(self, sql: str, values: Params = ()) -> Rows:
        """The same in one round trip, for what runs often."""
        return self._database.run_pipelined(BOOKKEEPING, (sql, values))[0]


def fetch_rows(connection: PgConnection, sql: str, values: Params | None, **options: Any) -> Rows:
    cursor = connection.execute(sql, values, **options)
    return cursor.fetchall() if cursor.description else []
