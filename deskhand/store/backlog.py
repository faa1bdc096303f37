"""The events that wait for a stage, read one tenant at a time."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from deskhand.domain.events import AnyEvent
from deskhand.store.database import BOOKKEEPING, Database, Rows
from deskhand.store.event_store import FOLLOW_INDEXES, EventStore, key_of
from deskhand.store.queries import load_queries
from deskhand.store.stored_events import unpack_event

_SQL = load_queries(__package__, "backlog")

BusyThread = tuple[str, str, str]
"""A topic, a tenant and a conversation whose events must be passed over for now."""
Partition = tuple[str, int]


class PendingEvents:
    """Every stored event that is due. This is the embedded runner's queue."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def tenants(self, topics: Collection[str], now: datetime, busy: Collection[BusyThread]) -> Rows:
        """Each topic and tenant that has something to take."""
        values = {"topics": list(topics), "now": now, **_busy_columns(busy)}
        return _run(self._database, "pending_tenants", values)

    def oldest(
        self, topics: Collection[str], tenant: str, now: datetime, busy: Collection[str], limit: int
    ) -> list[AnyEvent]:
        values = {"topics": list(topics), "now": now, **_page(tenant, busy, limit)}
        rows = _run(self._database, "pending_events", values)
        return [unpack_event(stored) for (stored,) in rows]


class Inbox:
    """The events that have come from Kafka, and have yet to be handled and their outputs sent.

    Kafka takes acknowledgements only in order. Here, an event can be finished before an older one.
    """

    def __init__(self, database: Database, event_store: EventStore) -> None:
        self._database, self._event_store = database, event_store

    def add(self, events: Sequence[AnyEvent], partitions: Sequence[int]) -> None:
        """Stores those that are new to the log. Any that was handled or erased is left out."""
        keys = {"tenants": [e.tenant for e in events], "ids": [e.id for e in events]}
        stored = set(_run(self._database, "stored", keys))
        if new := [each for each in events if key_of(each) not in stored]:
            self._event_store.append(new, is_sent=True)
        _run(self._database, "add", keys | {"partitions": list(partitions)})

    def add_overdue(self, due: Mapping[str, datetime]) -> None:
        """Gives partition 0 the pending events that were due by these times, for each topic."""
        _run(self._database, "add_overdue", [list(due), list(due.values())])

    def adopt_orphans(self, partition_counts: Mapping[str, int]) -> None:
        """After a restore onto a topic with fewer partitions, nobody owns the higher ones."""
        _run(self._database, "adopt_orphans", [[*partition_counts], [*partition_counts.values()]])

    def tenants(self, owned: Collection[Partition], busy: Collection[BusyThread]) -> Rows:
        """Each topic and tenant that has something to take."""
        return _run(self._database, "inbox_tenants", _owned_columns(owned) | _busy_columns(busy))

    def oldest(
        self, owned: Collection[Partition], tenant: str, busy: Collection[str], limit: int
    ) -> list[AnyEvent]:
        values = _owned_columns(owned) | _page(tenant, busy, limit)
        rows = _run(self._database, "inbox_events", values)
        if erased := [id for id, stored in rows if stored is None]:
            self.remove(tenant, erased)
        return [unpack_event(stored) for _, stored in rows if stored]

    def remove(self, tenant: str, ids: Sequence[str]) -> None:
        _run(self._database, "remove", [tenant, list(ids)])


def _run(database: Database, query: str, values: Any) -> Rows:
    return database.run_pipelined(BOOKKEEPING, FOLLOW_INDEXES, (_SQL[query], values))[-1]


def _page(tenant: str, busy: Collection[str], limit: int) -> dict[str, Any]:
    return {"tenant": tenant, "busy_threads": list(busy), "limit": limit}


def _owned_columns(owned: Collection[Partition]) -> dict[str, Any]:
    return {"topics": [topic for topic, _ in owned], "partitions": [n for _, n in owned]}


def _busy_columns(busy: Collection[BusyThread]) -> dict[str, Any]:
    names = ("busy_topics", "busy_tenants", "busy_threads")
    return {name: [each[at] for each in busy] for at, name in enumerate(names)}
