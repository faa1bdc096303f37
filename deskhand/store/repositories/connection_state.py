"""The state of a connection that workers share: its cursor, rate limit and problems."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from deskhand.domain.base import storable
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "connection_state")


@dataclass(frozen=True)
class ConnectionRepository:
    """The base of the stores whose queries all name one connection."""

    database: Database
    tenant: str
    name: str

    def _run(self, query: str, **values: Any) -> list[Any]:
        with self.database.as_tenant(self.tenant) as connection:
            named = storable({"tenant": self.tenant, "name": self.name, **values})
            cursor = connection.execute(query, named)
            return cursor.fetchall() if cursor.description else [()] * cursor.rowcount


class ConnectionProblem(NamedTuple):
    connection: str
    remote_id: str | None
    """Unset when it is the catching up that fails."""
    problem: str
    since: datetime | None


class ConnectionState(ConnectionRepository):
    def start(self, now: datetime) -> datetime:
        """Registers the connection if it is new, and returns when it was first used."""
        started_at: datetime = self._run(_SQL["start"], now=now)[0][0]
        return started_at

    def claim_poll(self, now: datetime, until: datetime) -> tuple[str | None] | None:
        """Claims the next poll if it is due, and returns a row that holds its cursor."""
        return next(iter(self._run(_SQL["claim_poll"], now=now, until=until)), None)

    def move_cursor(self, cursor: str, until: datetime) -> None:
        self._run(_SQL["move_cursor"], cursor=cursor, until=until)

    def end_poll(self, now: datetime, next: datetime, problem: str | None) -> None:
        self._run(_SQL["end_poll"], now=now, next=next, problem=problem)

    def pause_until(self, until: datetime) -> None:
        self._run(_SQL["pause_until"], until=until)

    def import_progress(self, what: str) -> dict[str, Any]:
        return dict(self._run(_SQL["import_progress"], what=what)[0][0] or {})

    def save_import_progress(self, what: str, progress: dict[str, Any]) -> None:
        self._run(_SQL["save_import_progress"], what=what, progress=json.dumps(progress))


def connection_problems(
    database: Database, tenant: str, names: Collection[str]
) -> list[ConnectionProblem]:
    with database.as_tenant(tenant) as connection:
        rows = connection.execute(_SQL["problems"], {"tenant": tenant, "names": list(names)})
        return [ConnectionProblem(*row) for row in rows]
