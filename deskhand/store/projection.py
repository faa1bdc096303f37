"""Keeps a table up to date with the event log, under either runner."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import Topic
from deskhand.domain.util.batching import batched
from deskhand.store.database import Database, Rows
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.queue import ThreadKey
from deskhand.store.stored_events import unpack_event

_SQL = load_queries(__package__, "events") | load_queries(__package__, "projection")
_PAGE_SIZE = 500
# A conversation is passed on for each page that holds one of its events, so these pages are long.
_PAGE_SIZE_BY_THREAD = 2_000
_THREADS_AT_ONCE = 100

Apply = Callable[[PgConnection, list[AnyEvent]], None]
"""What it writes is committed with the position, and a restore brings back both."""


def log_horizon(connection: PgConnection) -> str:
    """The log position below which no transaction can still commit an event."""
    [(horizon,)] = connection.execute(_SQL["log_horizon"])
    return str(horizon)


def events_after(
    connection: PgConnection,
    xact: str,
    seq: int,
    topics: Collection[str],
    size: int = _PAGE_SIZE,
    *,
    with_events: bool = True,
) -> Rows:
    """The next page of the log. Its snapshot must be newer than the horizon, so that goes first."""
    page = {"xact": xact, "seq": seq, "horizon": log_horizon(connection), "topics": list(topics)}
    wanted = page | {"size": size, "with_events": with_events}
    return connection.execute(_SQL["events_after"], wanted).fetchall()


@dataclass(frozen=True)
class Projection:
    """It postpones a tenant's events while that tenant has an erasure, and goes on with the rest.

    So each event is applied once, and each tenant's in the order of the log.
    """

    database: Database
    name: str
    topics: Sequence[Topic]
    tenants: Collection[str] = ()
    """Those whose events it reads, if not all. It waits for their erasures."""

    def catch_up(self, apply: Apply, query: str = _SQL["page"]) -> None:
        """Another `query` may pass over some events of a page, which saves unpacking them."""

        def apply_rows(connection: PgConnection, rows: Rows) -> None:
            apply(connection, [unpack_event(stored) for (stored,) in rows])

        while self._advance(query, _PAGE_SIZE, apply_rows):
            pass

    def catch_up_by_thread(self, apply: Callable[[PgConnection, set[ThreadKey]], None]) -> None:
        """Passes only the keys of conversations with new events, which saves reading the events."""

        def apply_rows(connection: PgConnection, rows: Rows) -> None:
            for keys in batched(rows, _THREADS_AT_ONCE):
                apply(connection, set(keys))

        while self._advance(_SQL["threads_on_page"], _PAGE_SIZE_BY_THREAD, apply_rows):
            pass

    def _advance(self, query: str, size: int, apply: Callable[[PgConnection, Rows], None]) -> bool:
        """Applies a page and saves the position atomically, unless another worker is doing so."""
        with self.database.as_service(writes=self.tenants) as connection:
            connection.execute(_SQL["add_projection"], {"name": self.name})
            position = connection.execute(_SQL["lock_projection"], [self.name]).fetchone()
            if position is None or (seqs := self._take_page(connection, size, *position)) is None:
                return False
            # Read only now that erasures are excluded, since one may have ended a moment ago.
            if rows := connection.execute(query, {"seqs": seqs}, prepare=False).fetchall():
                apply(connection, rows)
        return True

    def _take_page(
        self, connection: PgConnection, size: int, xact: str, seq: int
    ) -> list[int] | None:
        """The events to apply now, with their tenants' erasures excluded. None at the log's end."""
        behind = {name for (name,) in connection.execute(_SQL["postponed_tenants"], [self.name])}
        if resumed := _exclude_erasures(connection, behind):
            wanted = {"name": self.name, "tenants": list(resumed)}
            return [each for (each,) in connection.execute(_SQL["take_postponed"], wanted)]
        topics = [each.name for each in self.topics]
        if not (page := events_after(connection, xact, seq, topics, size, with_events=False)):
            return None
        connection.execute(_SQL["advance_projection"], [*page[-1][:2], self.name])
        own = [row[:3] for row in page if not self.tenants or row[2] in self.tenants]
        free = _exclude_erasures(connection, {tenant for _, _, tenant in own} - behind)
        if postponed := [(self.name, *row) for row in own if row[2] not in free]:
            connection.cursor().executemany(_SQL["postpone"], postponed)
        return [each for _, each, tenant in own if tenant in free]


def _exclude_erasures(connection: PgConnection, tenants: Collection[str]) -> set[str]:
    """Returns those that have no erasure under way. None starts until the transaction ends."""
    if not tenants:
        return set()
    return {name for (name,) in connection.execute(_SQL["exclude_erasures"], [list(tenants)])}
