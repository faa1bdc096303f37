"""One tenant's actions as a feed, which a reader can follow without missing any."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from deskhand.domain.events import AnyEvent
from deskhand.store.projection import log_horizon
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository
from deskhand.store.stored_events import unpack_conversation, unpack_event

_SQL = load_queries(__package__, "action_feed")

Position = tuple[int, int]
"""A transaction, and a sequence number within it."""


@dataclass(frozen=True)
class ActionFilter:
    topics: Collection[str]
    types: Collection[str] = ()
    thread_id: str | None = None


@dataclass(frozen=True)
class FeedPage:
    entries: list[tuple[AnyEvent, bool]]
    """Each event, and whether its action still waits for a reviewer."""
    end: Position
    has_more: bool


class ActionFeed(Repository):
    def page(self, tenant: str, wanted: ActionFilter, after: Position, limit: int) -> FeedPage:
        with self._database.as_tenant(tenant) as connection:
            horizon = log_horizon(connection)
            values = {
                "tenant": tenant,
                "topics": list(wanted.topics),
                "types": list(wanted.types),
                "thread_id": wanted.thread_id,
                "xact": str(after[0]),
                "seq": after[1],
                "horizon": horizon,
                "limit": limit + 1,
            }
            rows = connection.execute(_SQL["page"], values, prepare=False).fetchall()
        has_more, rows = len(rows) > limit, rows[:limit]
        # The last page ends at the horizon, so that the next poll skips what did not match.
        end = (int(rows[-1][0]), rows[-1][1]) if has_more else max(after, (int(horizon), 0))
        return FeedPage([_entry(stored, state) for *_, stored, state in rows], end, has_more)


def _entry(stored: list[Any], state: list[Any] | None) -> tuple[AnyEvent, bool]:
    """Only an action that was held for review comes with its conversation's state."""
    event = unpack_event(stored)
    return event, state is not None and event.data.action.id in unpack_conversation(state).drafts
