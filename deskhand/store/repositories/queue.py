"""The helpdesk's list of conversations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deskhand.domain.conversation import Conversation
from deskhand.domain.conversation.queue import QueueEntry, queue_entry
from deskhand.domain.events import AnyEvent
from deskhand.domain.staff import Staff
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.search_words import query_word, words_by_thread
from deskhand.store.repository import Repository

MAX_COUNT = 1_000
"""Counting every match would cost more than finding a page of them."""

_SQL = load_queries(__package__, "queue")

ThreadKey = tuple[str, str]


@dataclass(frozen=True)
class QueueFilter:
    status: str | None = None
    """Unset: whatever needs a person. "all": everything."""
    team: str | None = None
    intent: str | None = None
    reason: str | None = None
    words: Sequence[str] = ()
    """With any, the newest come first. Otherwise the soonest deadline does."""
    mine: bool = False


class Queue(Repository):
    def page(
        self, staff: Staff, wanted: QueueFilter, now: datetime, offset: int, limit: int
    ) -> list[QueueEntry]:
        rows = self._select("page", staff, wanted, now=now, offset=offset, limit=limit)
        return [QueueEntry(*row) for row in rows]

    def count(self, staff: Staff, wanted: QueueFilter, now: datetime) -> int:
        [(count,)] = self._select("count", staff, wanted, now=now, limit=MAX_COUNT + 1)
        return int(count)

    def reasons(self, staff: Staff) -> list[str]:
        return [reason for (reason,) in self._select("reasons", staff, QueueFilter()) if reason]

    def _select(self, name: str, staff: Staff, wanted: QueueFilter, **more: object) -> list[Any]:
        teams = staff.only_teams
        parameters = {
            **vars(wanted),
            **more,
            "tenant": staff.tenant,
            "teams": teams and list(teams),
            "name": staff.name,
            "words": [query_word(each) for each in wanted.words],
        }
        order = _SQL["newest_first" if wanted.words else "soonest_first"]
        query = _SQL[name].replace("{matching}", _SQL["matching"]).replace("{order}", order)
        # Planned for its own values, so that the filters that are unset cost nothing.
        return self._query(staff.tenant, query, parameters, prepare=False)


def save_entries(
    connection: PgConnection,
    before: Mapping[ThreadKey, Conversation],
    after: Mapping[ThreadKey, Conversation],
    events: Sequence[AnyEvent],
) -> None:
    """Also makes the conversations searchable by what these events say."""
    said = words_by_thread(events)
    rows = [
        # A new row gets its words at once, so that it is not written twice.
        row | ({} if key in before else said.pop(key, {}))
        for key, conversation in after.items()
        if (row := _row(key, conversation)) != (key in before and _row(key, before[key]))
    ]
    if rows:
        connection.execute(_SQL["save"], [json.dumps(rows, default=str)])
    if said:
        connection.execute(_SQL["add_words"], [json.dumps(list(said.values()))])


def _row(key: ThreadKey, conversation: Conversation) -> dict[str, Any]:
    words = f"{key[1]} {conversation.title}".casefold()
    return {**vars(queue_entry(key[1], conversation)), "tenant": key[0], "words": words}
