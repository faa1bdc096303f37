"""Keeps a table up to date with the event log, under either runner."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from deskhand.domain.events import AnyEvent, parse_event
from deskhand.domain.topics import Topic
from deskhand.store.database import Database, Rows
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.queue import ThreadKey

_SQL = load_queries(__package__, "events")

Apply = Callable[[PgConnection, list[AnyEvent]], None]
"""What it writes is committed with the position, and a restore brings back both."""
_Take = Callable[[PgConnection, Rows], None]


def events_after(connection: PgConnection, xact: str, seq: int, topics: Collection[str]) -> Rows:
    """The next page of the log. Its snapshot must be newer than the horizon, so that goes first."""
    [(horizon,)] = connection.execute(_SQL["log_end"])
    page = {"xact": xact, "seq": seq, "horizon": horizon, "topics": list(topics)}
    return connection.execute(_SQL["follow"], page).fetchall()


@dataclass(frozen=True)
class Projection:
    database: Database
    name: str
    topics: Sequence[Topic]

    def catch_up(self, apply: Apply) -> None:
        def take(connection: PgConnection, rows: Rows) -> None:
            apply(connection, [parse_event(body) for *_, body in rows])

        while self._advance(take):
            pass

    def catch_up_by_thread(self, apply: Callable[[PgConnection, set[ThreadKey]], None]) -> None:
        """Says only which conversations have new events, which spares parsing them."""

        def take(connection: PgConnection, rows: Rows) -> None:
            apply(connection, {(tenant, thread_id) for _, _, tenant, thread_id, _ in rows})

        while self._advance(take):
            pass

    def _advance(self, take: _Take) -> bool:
        """The position moves with what `take` writes. Another worker's turn is left to it."""
        with self.database.as_service() as connection:
            connection.execute(_SQL["add_follower"], {"name": self.name})
            position = connection.execute(_SQL["take_follower"], [self.name]).fetchone()
            if position is None:
                return False
            rows = events_after(connection, position[0], position[1], [e.name for e in self.topics])
            if rows:
                take(connection, rows)
                connection.execute(_SQL["move_follower"], [*rows[-1][:2], self.name])
        return bool(rows)
