"""Reading the log back, and keeping what `triage` did so that it can be explained."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from deskhand.domain.events import AnyEvent, parse_event
from deskhand.store.database import Database
from deskhand.store.projection import events_after
from deskhand.store.queries import load_queries
from deskhand.workspace.settings import Workspace

_SQL = load_queries(__package__, "events")
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class TicketHistory:
    events: list[AnyEvent]
    live: bool


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def trace(self, tenant: str, ticket_id: str) -> TicketHistory | None:
        """What happened to a ticket: live, or in a trial if that was more recent."""
        wanted = {"tenant": tenant, "id": ticket_id}
        with self._database.as_tenant(tenant) as connection:
            live = connection.execute(_SQL["thread_events"], wanted).fetchall()
            trials = connection.execute(_SQL["trial_events"], wanted).fetchall()
        if trials and (not live or trials[-1][1] > live[-1][1]):
            return TicketHistory(
                [parse_event(each) for events, _ in trials for each in events], False
            )
        return TicketHistory([parse_event(body) for body, _ in live], True) if live else None

    def thread_of(self, tenant: str, ticket_id: str) -> list[AnyEvent]:
        """Takes the id of the conversation, or of any ticket in it."""
        with self._database.as_tenant(tenant) as connection:
            rows = connection.execute(_SQL["thread_events"], {"tenant": tenant, "id": ticket_id})
            return [parse_event(body) for body, _ in rows]

    def save_dry_runs(self, trials: Sequence[Sequence[AnyEvent]]) -> None:
        """Each trial is a ticket's event, followed by all that it led to."""
        rows = [
            (first.tenant, first.data.id, first.subject, _json_array([first, *rest]))
            for first, *rest in trials
        ]
        with self._database.as_service() as connection:
            connection.cursor().executemany(_SQL["save_trial"], rows)

    def save_workspace(self, workspace: Workspace) -> None:
        files = json.dumps(dict(workspace.files))
        with self._database.as_service() as connection:
            connection.execute(_SQL["keep_workspace"], [workspace.version, files])

    def expire_dry_runs(self) -> None:
        with self._database.as_service() as connection:
            connection.execute(_SQL["expire_trials"])

    def read(
        self, topics: Collection[str], *, from_start: bool, follow: bool
    ) -> Iterator[AnyEvent]:
        xact, seq = "0" if from_start else self._end(), 0
        while True:
            with self._database.as_service() as connection:
                rows = events_after(connection, xact, seq, topics)
            yield from (parse_event(body) for *_, body in rows)
            if rows:
                xact, seq, *_ = rows[-1]
            elif follow:
                time.sleep(_POLL_SECONDS)
            else:
                return

    def _end(self) -> str:
        with self._database.as_service() as connection:
            [(end,)] = connection.execute(_SQL["log_end"])
        return str(end)


def _json_array(events: Sequence[AnyEvent]) -> str:
    return f"[{','.join(event.to_json() for event in events)}]"
