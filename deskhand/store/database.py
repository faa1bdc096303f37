"""Connections to Postgres. Every transaction declares its row-level security scope."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import psycopg
from psycopg.abc import Params
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout
from psycopg_pool import ConnectionPool, PoolTimeout

from deskhand.domain.errors import DeskhandError, InputError, UnavailableError
from deskhand.domain.util.time_slicing import slice_released
from deskhand.store.erasure_waits import after_erasure
from deskhand.store.migrate import PgConnection, check_migrated, migrate, migrations
from deskhand.store.queries import load_queries
from deskhand.store.roles import restricted_role
from deskhand.store.timeouts import CONNECT_SECONDS, TimedConnection

_SQL = load_queries(__package__, "database")
DEFAULT_POOL_SIZE = 8
_POOL_SECONDS = 2 * CONNECT_SECONDS
_PROBE_SECONDS = 2
_RUNS_BEFORE_PREPARING = 5
_STALLED_AFTER = timedelta(seconds=60)

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class AccessScope:
    """Whom a transaction acts for. Row-level security shows it no more than that."""

    reach: Literal["service", "tenant", "reader"]
    tenant: str = ""
    customer_id: str = ""
    email: str = ""
    audiences: Collection[str] = ()
    writes: Collection[str] | None = None
    """The tenants whose erasure it must not overlap. By default a tenant's scope names its own.

    Otherwise it could read a customer's data before the erasure, and store it afterwards.
    """

    @property
    def locked_tenants(self) -> list[str]:
        if self.writes is not None:
            return list(self.writes)
        return [self.tenant] if self.reach == "tenant" else []


BOOKKEEPING = AccessScope("service")
"""For reads, and for writes that hold nothing of a customer's. It waits for no erasure."""


class Database:
    """Opening it applies the migrations. With `read_only`, Postgres refuses every write."""

    def __init__(
        self,
        url: str | Callable[[], str],
        *,
        read_only: bool = False,
        pool_size: int = DEFAULT_POOL_SIZE,
    ) -> None:
        """`url` is a function for the private server, whose address changes when it restarts."""
        self._is_private = callable(url)
        self._url = url if callable(url) else lambda: url
        self._server = "the private Postgres" if callable(url) else f"Postgres at {_describe(url)}"
        self._read_only, self._migration = read_only, max(migrations())
        self._stop = threading.Event()
        self._options: dict[str, Any] = {"autocommit": True, "is_stopping": self._is_stopping}
        self._final_error: UnavailableError | None = None
        self._role, self.is_behind_pooler = self._set_up()
        self._liveness_connection: PgConnection | None = None
        self._liveness_lock = threading.Lock()
        # A prepared statement belongs to one session, and a pooler hands out any.
        threshold = None if self.is_behind_pooler else _RUNS_BEFORE_PREPARING
        self._pool = ConnectionPool(
            self._url,
            connection_class=TimedConnection,
            kwargs=self._options | {"prepare_threshold": threshold},
            min_size=1,
            max_size=pool_size,
            reconnect_timeout=_POOL_SECONDS,
            open=True,
        )

    def close(self) -> None:
        self._pool.close(timeout=1)
        if self._liveness_connection:
            self._liveness_connection.close()

    def connect(self) -> TimedConnection:
        """A connection outside the pool, for the caller to close. It has no access scope."""
        return TimedConnection.connect(self._url(), **self._options)

    def stop_waiting_on(self, stop: threading.Event) -> None:
        """Once `stop` is set, work goes on only while Postgres answers within seconds."""
        self._stop = stop

    def liveness_session_id(self) -> int:
        """The id of a session that lasts as long as this process, even a frozen one.

        One of the pool's will not do: Postgres ends it if the process freezes in a transaction.
        Behind a pooler no session is this process's own, and the id is 0.
        """
        if self.is_behind_pooler:
            return 0
        [(id,)] = self._run_outside_pool(_SQL["session_id"])
        return int(id)

    def end_stalled_sessions(self) -> None:
        """Ends any process's stalled sessions. It avoids the pool, which they may be blocking."""
        self._run_outside_pool(_SQL["end_stalled_sessions"], {"after": _STALLED_AFTER})

    def is_reachable(self) -> bool:
        try:
            with self._returning(self._pool.getconn(_PROBE_SECONDS)) as connection:
                connection.time_limit = _PROBE_SECONDS
                connection.execute(_SQL["begin"], self._settings(connection, BOOKKEEPING))
        except psycopg.OperationalError:
            return False
        return True

    def as_service(self, *, writes: Collection[str] = ()) -> AbstractContextManager[PgConnection]:
        """Every tenant. `writes` must name those whose customers' data it stores.

        A statement that changes the rows of any tenant asks `try_exclude_erasure` in SQL instead.
        """
        return self._transaction(AccessScope("service", writes=writes))

    def as_tenant(
        self, tenant: str, *, writes: bool = True
    ) -> AbstractContextManager[PgConnection]:
        """All of one tenant. A long read should say that it `writes` nothing, or erasures wait."""
        return self._transaction(AccessScope("tenant", tenant, writes=None if writes else ()))

    def as_reader(
        self,
        tenant: str,
        *,
        customer_id: str = "",
        email: str = "",
        audiences: Collection[str] = (),
    ) -> AbstractContextManager[PgConnection]:
        """Only what this reader may see, whatever the query asks for."""
        return self._transaction(AccessScope("reader", tenant, customer_id, email, audiences))

    def run_pipelined(
        self, scope: AccessScope, *statements: tuple[str, Params], binary: bool = False
    ) -> list[Rows]:
        """A whole transaction in one round trip. It gives each statement's rows.

        Use it for what runs with every batch: after each round trip, a thread waits for the GIL.
        """

        def run() -> list[Rows]:
            with self._connection() as connection:
                # Postgres takes what comes in one pipeline as one transaction.
                with connection.pipeline():
                    connection.execute(_SQL["begin"], self._settings(connection, scope))
                    cursors = [connection.execute(*each, binary=binary) for each in statements]
                return [[] if each.rownumber is None else each.fetchall() for each in cursors]

        with slice_released():
            return after_erasure(run, self._stop)

    @contextmanager
    def _transaction(self, scope: AccessScope) -> Iterator[PgConnection]:
        def begin() -> tuple[PgConnection, ExitStack]:
            with ExitStack() as stack:
                connection = stack.enter_context(self._connection())
                # Two statements in one round trip take a cursor that quotes the values itself.
                query = f"begin; {_SQL['begin']}"
                psycopg.ClientCursor(connection).execute(query, self._settings(connection, scope))
                return connection, stack.pop_all()

        with slice_released():
            connection, stack = after_erasure(begin, self._stop)
            with stack:
                yield connection

    def _settings(self, connection: TimedConnection, scope: AccessScope) -> Params:
        return vars(scope) | {
            "audiences": list(scope.audiences),
            "writes": [] if self._read_only else scope.locked_tenants,
            "name": connection.name,
            "role": self._role,
            "read_only": self._read_only,
            "migration": self._migration,
        }

    @contextmanager
    def _connection(self) -> Iterator[TimedConnection]:
        with self._translating_errors(), self._returning(self._take_from_pool()) as connection:
            yield connection

    @contextmanager
    def _returning(self, connection: TimedConnection) -> Iterator[TimedConnection]:
        """On the way out it commits or rolls back, and gives the connection back to the pool."""
        try:
            with connection:
                yield connection
        except psycopg.errors.ReadOnlySqlTransaction:
            # After a failover, the pool's connections lead to what is now a standby.
            self._pool.drain()
            raise
        finally:
            if connection.broken:
                # After a restart or a network fault, the pool's other ones are dead too.
                self._pool.drain()
            connection.time_limit = None
            self._pool.putconn(connection)

    def _take_from_pool(self) -> TimedConnection:
        deadline = time.monotonic() + _POOL_SECONDS
        while time.monotonic() < deadline:
            try:
                return self._pool.getconn(_PROBE_SECONDS)
            except PoolTimeout:
                if self._is_stopping():
                    raise
        # The pool does not say why it has none. If it cannot connect, this raises the cause.
        self.connect().close()
        raise UnavailableError(
            f"None of this process's {self._pool.max_size} connections to {self._server} "
            f"was free within {_POOL_SECONDS} s."
        )

    def _run_outside_pool(self, query: str, values: Params | None = None) -> Rows:
        with slice_released(), self._liveness_lock, self._translating_errors():
            with suppress(psycopg.OperationalError):
                if self._liveness_connection:
                    return self._liveness_connection.execute(query, values).fetchall()
            self._liveness_connection = self.connect()
            return self._liveness_connection.execute(query, values).fetchall()

    def _is_stopping(self) -> bool:
        return self._stop.is_set()

    def _set_up(self) -> tuple[str, bool]:
        """Gives the role to switch to, and whether there is a pooler in between."""
        try:
            with (
                self._translating_errors(),
                self.connect() as connection,
                connection.transaction(),
            ):
                connection.execute(_SQL["begin_setup"], {"name": connection.name})
                (check_migrated if self._read_only else migrate)(connection)
                [(session_id,)] = connection.execute(_SQL["session_id"])
                # A pooler makes up the process id that a client is told when it connects.
                return restricted_role(connection), session_id != connection.info.backend_pid
        except psycopg.Error as error:
            raise DeskhandError(
                f"Cannot set up {self._server} ({_first_line(error)}). "
                "DESKHAND_DATABASE_URL must name a database with the pgvector extension, "
                "and a user who may create a schema in it."
            ) from error

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turns the errors that trying again may cure into UnavailableError."""
        if self._final_error:
            raise UnavailableError(*self._final_error.args)
        try:
            yield
        except psycopg.errors.ProgramLimitExceeded:
            # Classed as operational, but it is the data's fault, and trying again cannot help.
            raise
        except (
            psycopg.OperationalError,
            psycopg.errors.IdleInTransactionSessionTimeout,
            psycopg.errors.ReadOnlySqlTransaction,
        ) as error:
            unavailable = self._unavailable(error)
            if self._is_stopping() and isinstance(error, PoolTimeout | ConnectionTimeout):
                # Fail fast from now on, or each thread in turn would wait for the missing server.
                self._final_error = unavailable
            raise unavailable from error

    def _unavailable(self, error: psycopg.Error) -> UnavailableError:
        cause = _first_line(error)
        if error.sqlstate and not isinstance(error, psycopg.errors.AdminShutdown):
            return UnavailableError(f"A statement failed on {self._server} ({cause}).")
        advice = " Check DESKHAND_DATABASE_URL, or unset it to use a private server."
        return UnavailableError(
            f"Cannot reach {self._server} ({cause}).{'' if self._is_private else advice}"
        )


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
