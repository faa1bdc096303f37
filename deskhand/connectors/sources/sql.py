"""A named, parameterised, read-only query against the team's own Postgres."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import psycopg
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from deskhand.domain.base import Strict
from deskhand.domain.errors import InputError
from deskhand.domain.ports import MAX_ROWS, Lookup
from deskhand.domain.util.secrets import from_environment
from deskhand.store.timeouts import TimedConnection

_ANSWER_SECONDS = 1


class _Options(Strict):
    url_env: str
    query: str


class SqlSource:
    def __init__(self, options: Mapping[str, Any]) -> None:
        parsed = _Options.model_validate(options)
        self._query = parsed.query
        self._parameters = set(re.findall(r"%\((\w+)\)s", parsed.query))
        if self._parameters.isdisjoint({"customer_id", "email"}):
            raise InputError("the query must select by %(customer_id)s or %(email)s")
        # It prepares no statements and sets nothing for the session, so a pooler may be in between.
        self._pool = ConnectionPool(
            from_environment(parsed.url_env),
            connection_class=TimedConnection,
            min_size=0,
            max_size=8,
            check=self._check,
            reconnect_timeout=5,
            open=True,
        )

    def fetch(self, lookup: Lookup) -> Iterable[Mapping[str, Any]]:
        values = dict.fromkeys(self._parameters) | lookup.parameters
        with self._pool.connection(lookup.timeout) as connection:
            # The server's own limit comes first, since that keeps the connection.
            connection.read_only, connection.time_limit = True, lookup.timeout + _ANSWER_SECONDS
            limit = f"{int(lookup.timeout * 1000) or 1}ms"
            connection.execute("select set_config('statement_timeout', %s, true)", [limit])
            # With a cursor on the server, a query that matches millions cannot fill memory.
            with connection.cursor("deskhand", row_factory=dict_row) as cursor:
                return cursor.execute(self._query, values).fetchmany(MAX_ROWS + 1)

    def _check(self, connection: TimedConnection) -> None:
        connection.time_limit = _ANSWER_SECONDS
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            # The other connections are probably broken too, and trying each would take too long.
            self._pool.drain()
            raise

    def close(self) -> None:
        self._pool.close(timeout=1)
