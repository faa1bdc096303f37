"""Reading the log back, and keeping what `triage` did so that it can be explained."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from deskhand.domain.events import AnyEvent, parse_event
from deskhand.store.projection import events_after, log_horizon
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository
from deskhand.store.stored_events import unpack_event
from deskhand.workspace.settings import Workspace

_SQL = load_queries(__package__, "events")
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class TicketHistory:
    events: list[AnyEvent]
    live: bool


class History(Repository):
    def trace(self, tenant: str, ticket_id: str) -> TicketHistory | None:
        """What happened to a ticket: live, or in a dry run if that was more recent."""
        wanted = {"tenant": tenant, "id": ticket_id}
        with self._database.as_tenant(tenant) as connection:
            live = connection.execute(_SQL["thread_events"], wanted).fetchall()
            dry_runs = connection.execute(_SQL["dry_run_events"], wanted).fetchall()
        if dry_runs and (not live or dry_runs[-1][1] > live[-1][1]):
            events = [parse_event(each) for run, _ in dry_runs for each in run]
            return TicketHistory(events, live=False)
        return TicketHistory([unpack_event(stored) for stored, _ in live], True) if live else None

    def thread_of(self, tenant: str, ticket_id: str) -> list[AnyEvent]:
        """Takes the id of the conversation, or of any ticket in it."""
        rows = self._query(tenant, _SQL["thread_events"], {"tenant": tenant, "id": ticket_id})
        return [unpack_event(stored) for stored, _ in rows]

    def save_dry_runs(self, dry_runs: Sequence[Sequence[AnyEvent]]) -> None:
        """Each dry run is a ticket's event, followed by all that it led to."""
        rows = [
            (first.tenant, first.data.id, first.subject, _json_array([first, *rest]))
            for first, *rest in dry_runs
        ]
        with self._database.as_service(writes={row[0] for row in rows}) as connection:
            connection.cursor().executemany(_SQL["save_dry_run"], rows)

    def save_workspace(self, workspace: Workspace) -> None:
        files = json.dumps(dict(workspace.files))
        self._query_as_service(_SQL["save_workspace"], [workspace.version, files])

    def expire_dry_runs(self) -> None:
        self._query_as_service(_SQL["expire_dry_runs"])

    def read(
        self, topics: Collection[str], *, from_start: bool, follow: bool
    ) -> Iterator[AnyEvent]:
        xact, seq = "0" if from_start else self._end(), 0
        while True:
            with self._database.as_service() as connection:
                rows = events_after(connection, xact, seq, topics)
            yield from (unpack_event(stored) for *_, stored in rows)
            if rows:
                xact, seq, *_ = rows[-1]
            elif follow:
                time.sleep(_POLL_SECONDS)
            else:
                return

    def _end(self) -> str:
        with self._database.as_service() as connection:
            return log_horizon(connection)


def _json_array(events: Sequence[AnyEvent]) -> str:
    return f"[{','.join(event.to_json() for event in events)}]"
