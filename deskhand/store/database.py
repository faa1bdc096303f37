"""Connections to Postgres. Every transaction says whom it acts for."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import psycopg
from psycopg.abc import Params
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from deskhand.domain.errors import DeskhandError, InputError, UnavailableError
from deskhand.store.migrate import (
    RESTRICTED_ROLE,
    Connection,
    bypasses_row_security,
    check_migrated,
    migrate,
)

_CONNECT_SECONDS = 5
_PROBE_SECONDS = 2

_SESSION = """
    select set_config('search_path', 'deskhand, public, ' || current_setting('search_path'), false),
        -- A worker that freezes inside a transaction must not hold its locks for ever.
        set_config('idle_in_transaction_session_timeout', '60s', false),
        set_config('timezone', 'UTC', false),
        set_config('jit', 'off', false)
"""
_SCOPE = """
    select set_config('deskhand.reach', %s, true), set_config('deskhand.tenant', %s, true),
        set_config('deskhand.customer', %s, true), set_config('deskhand.email', %s, true),
        set_config('deskhand.audiences', %s::text[]::text, true)
"""

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Scope:
    """Whom a transaction acts for. Row-level security shows it no more than that."""

    reach: Literal["service", "tenant", "reader"]
    tenant: str = ""
    customer_id: str = ""
    email: str = ""
    audiences: Collection[str] = ()

    @property
    def settings(self) -> Params:
        return [self.reach, self.tenant, self.customer_id, self.email, list(self.audiences)]


SERVICE = Scope("service")


class Database:
    """Opening it applies the migrations. With `read_only`, Postgres refuses every write."""

    def __init__(self, url: str, *, read_only: bool = False) -> None:
        self._where = _describe(url)
        options = {"autocommit": True, "connect_timeout": _CONNECT_SECONDS}
        self._prepare(url, check_migrated if read_only else migrate)
        self._connect = partial(psycopg.connect, url, connect_timeout=_CONNECT_SECONDS)
        self._idle: Connection | None = None
        self._idle_lock = threading.Lock()
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            kwargs=options,
            min_size=1,
            max_size=8,
            timeout=2 * _CONNECT_SECONDS,
            reconnect_timeout=2 * _CONNECT_SECONDS,
            configure=partial(_configure, read_only=read_only),
            open=True,
        )

    def close(self) -> None:
        self._pool.close()
        if self._idle:
            self._idle.close()

    def sign_of_life(self) -> int:
        """The id of a session that lasts as long as this process, even a frozen one.

        One of the pool's will not do: Postgres ends it if the process freezes in a transaction.
        """
        with self._idle_lock:
            with suppress(psycopg.OperationalError):
                if self._idle:
                    return _session_id(self._idle)
            try:
                self._idle = self._connect(autocommit=True)
                return _session_id(self._idle)
            except psycopg.OperationalError as error:
                raise self._unreachable(error) from error

    def answers(self) -> bool:
        try:
            with self._pool.connection(timeout=_PROBE_SECONDS) as connection:
                connection.execute("select")
        except psycopg.OperationalError:
            return False
        return True

    def as_service(self) -> AbstractContextManager[Connection]:
        """Every tenant. For the runners, whose batches mix tenants."""
        return self._transaction(SERVICE)

    def as_tenant(self, tenant: str) -> AbstractContextManager[Connection]:
        """All of one tenant. For loading and maintaining its data."""
        return self._transaction(Scope("tenant", tenant))

    def as_reader(
        self,
        tenant: str,
        *,
        customer_id: str = "",
        email: str = "",
        audiences: Collection[str] = (),
    ) -> AbstractContextManager[Connection]:
        """Only what this reader may see, whatever the query asks for."""
        return self._transaction(Scope("reader", tenant, customer_id, email, audiences))

    def ask(self, scope: Scope, *statements: tuple[str, Params]) -> list[Rows]:
        """A whole transaction in one round trip. It gives each statement's rows.

        For what runs with every batch: after each trip, a thread queues for the interpreter's lock.
        """
        with self._connection() as connection:
            # Postgres takes what comes in one pipeline as one transaction.
            with connection.pipeline():
                connection.execute(_SCOPE, scope.settings)
                cursors = [connection.execute(*each) for each in statements]
            return [[] if each.rownumber is None else each.fetchall() for each in cursors]

    @contextmanager
    def _transaction(self, scope: Scope) -> Iterator[Connection]:
        with self._connection() as connection:
            # Two statements in one round trip take a cursor that quotes the values itself.
            psycopg.ClientCursor(connection).execute(f"begin; {_SCOPE}", scope.settings)
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """On the way out, the pool commits or rolls back."""
        try:
            with self._pool.connection() as connection:
                yield connection
        except psycopg.errors.ProgramLimitExceeded:
            # Classed as operational, but it is the data's fault, and trying again cannot help.
            raise
        except (
            psycopg.OperationalError,
            psycopg.errors.IdleInTransactionSessionTimeout,
            psycopg.errors.ReadOnlySqlTransaction,
        ) as error:
            # After a restart the pool's other connections are dead too.
            self._pool.check()
            raise self._unreachable(error) from error

    def _prepare(self, url: str, step: Callable[[Connection], None]) -> None:
        try:
            with psycopg.connect(url, autocommit=True, connect_timeout=_CONNECT_SECONDS) as link:
                link.execute(_SESSION)
                step(link)
        except psycopg.OperationalError as error:
            raise self._unreachable(error) from error
        except psycopg.Error as error:
            raise DeskhandError(
                f"Cannot set up Postgres at {self._where} ({_first_line(error)}). "
                "DESKHAND_DATABASE_URL must name a database with the pgvector extension, "
                "and a user who may create a schema in it."
            ) from error

    def _unreachable(self, error: Exception) -> UnavailableError:
        return UnavailableError(
            f"Cannot reach Postgres at {self._where} ({_first_line(error)}). "
            "Check DESKHAND_DATABASE_URL, or unset it to use a private server."
        )


def _configure(connection: Connection, read_only: bool) -> None:
    connection.execute(_SESSION)
    if read_only:
        connection.execute("set default_transaction_read_only = on")
    if bypasses_row_security(connection):
        connection.execute(f"set role {RESTRICTED_ROLE}")


def _session_id(connection: Connection) -> int:
    [(id,)] = connection.execute("select pg_backend_pid()")
    return int(id)


def _describe(url: str) -> str:
    """Names the server without its password."""
    try:
        parts = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise InputError(
            "DESKHAND_DATABASE_URL is not a Postgres address. "
            "Write it as postgresql://USER:PASSWORD@HOST:5432/DATABASE."
        ) from None
    return f"{parts.get('host', 'localhost')}:{parts.get('port', 5432)}"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rpartition("failed: ")[2].strip()
