"""Reads the event log, and runs the queries for the sources as they stood."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from deskhand.domain.events import AnyEvent
from deskhand.domain.recorded_reads import StageInputs
from deskhand.replay.case import CaseSelection
from deskhand.store.database import Database
from deskhand.store.queries import load_queries
from deskhand.store.stored_events import unpack_with_cause_witness, unpack_witness

_SQL = load_queries(__package__, "event_history")
PAGE_SIZE = 100


class LoggedEvent(NamedTuple):
    event: AnyEvent
    inputs: StageInputs | None
    stored_at: datetime


@dataclass(frozen=True)
class EventHistory:
    database: Database

    def tickets(
        self, tenant: str, selection: CaseSelection, ids: list[str] | None = None
    ) -> Iterator[tuple[str, list[LoggedEvent]]]:
        """The id of each ticket's event, in the order of arrival, with its whole conversation."""
        [(end,)] = self.rows(tenant, "log_end")
        page = {
            "since": selection.since,
            "until": selection.until,
            "named": list(selection.tickets) or None,
            "kept": selection.kept,
            "ids": ids,
            "after": 0,
        }
        while rows := self.rows(tenant, "tickets", end=end, limit=PAGE_SIZE, **page):
            threads = self._threads(tenant, {thread for _, _, thread in rows})
            yield from ((id, threads[thread]) for _, id, thread in rows if threads[thread])
            page["after"] = rows[-1][0]

    def workspace_files(self, version: str) -> dict[str, str] | None:
        with self.database.as_service() as connection:
            row = connection.execute(_SQL["workspace"], [version]).fetchone()
        return row[0] if row else None

    def people(self, tenant: str) -> Iterator[tuple[str | None, dict[str, Any]]]:
        """Each customer's and each sender's id, with what is known of them."""
        with self.database.as_tenant(tenant, writes=False) as connection:
            connection.execute(_SQL["disable_timeout"])
            yield from connection.cursor().stream(_SQL["people"], {"tenant": tenant})

    def identifying_columns(self, tenant: str) -> list[str]:
        with self.database.as_tenant(tenant, writes=False) as connection:
            connection.execute(_SQL["disable_timeout"])
            rows = connection.execute(_SQL["identifying_columns"], [tenant])
            return [name for (name,) in rows]

    def _threads(self, tenant: str, ids: Collection[str]) -> dict[str, list[LoggedEvent]]:
        threads: dict[str, list[LoggedEvent]] = defaultdict(list)
        rows = self.rows(tenant, "threads", ids=list(ids))
        unpacked = [unpack_with_cause_witness(stored) for stored, _, _ in rows]
        carried = {event.causationid: witness for event, witness in unpacked if witness}
        for (event, _), (_, own, stored_at) in zip(unpacked, rows, strict=True):
            inputs = unpack_witness(own) or carried.get(event.id)
            threads[event.subject].append(LoggedEvent(event, inputs, stored_at))
        return threads

    def rows(self, tenant: str, query: str, **parameters: Any) -> list[Any]:
        with self.database.as_tenant(tenant, writes=False) as connection:
            # Not prepared, so that Postgres plans for these values and unset filters cost nothing.
            values = {"tenant": tenant, **parameters}
            return connection.execute(_SQL[query], values, prepare=False, binary=True).fetchall()
