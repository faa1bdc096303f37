"""Which doc or record came with which Kafka key, so that a tombstone can be tied to it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from deskhand.domain.feeds import DOC
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "message_keys")


class KeyMatch(NamedTuple):
    tenant: str
    kind: str
    id: str
    came_with_key: bool
    exists: bool
    """False once it has been deleted."""


class MessageKeys(Repository):
    def remember(self, tenant: str, keys: Iterable[tuple[str, str, str]]) -> None:
        """Takes the kind, the id and the key's hash of things that have just been stored."""
        rows = [{"tenant": tenant, "kind": kind, "id": id, "key": key} for kind, id, key in keys]
        if not rows:
            return
        query = _SQL["remember_doc" if rows[0]["kind"] == DOC else "remember_record"]
        with self._database.as_tenant(tenant) as connection:
            connection.cursor().executemany(query, rows)

    def candidates(self, key: str, ids: Collection[str], *, docs: bool) -> list[KeyMatch]:
        """What came with this key or has one of these ids, in any tenant, deleted or not."""
        query = _SQL["docs" if docs else "records"]
        rows = self._query_as_service(query, {"key": key, "ids": list(ids)})
        return [KeyMatch(*row) for row in rows]
