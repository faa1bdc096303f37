"""Keeps an older version of a doc or record from replacing a newer one, or undoing a deletion."""

from collections.abc import Sequence

from deskhand.domain.feeds import Latest, SourceChange, SourceTime
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "source_times")


def admit(
    connection: PgConnection,
    tenant: str,
    changes: Sequence[SourceChange],
    replace_newer: bool = False,
) -> list[bool]:
    """Says of each change, in order, whether it is recent enough to apply, and notes its time.

    The lock lasts until the caller commits, so no other process can write a version in between.
    """
    connection.execute(_SQL["lock"], [tenant])
    wanted = {"kinds": [e.kind for e in changes], "ids": [e.id for e in changes], "tenant": tenant}
    before = {
        (kind, id): Latest(SourceTime(updated_at, changed_at), tuple(deleted_by))
        for kind, id, updated_at, changed_at, deleted_by in connection.execute(
            _SQL["latest"], wanted
        )
    }
    after, admitted = dict(before), []
    for change in changes:
        name = change.kind, change.id
        latest = Latest() if replace_newer else after.get(name, Latest())
        admitted.append(not change.time.is_before(latest.time))
        if admitted[-1]:
            after[name] = latest.after(change.time, change.deleted_by)
    rows = [
        (tenant, *name, each.time.updated_at, each.time.changed_at, list(each.deleted_by))
        for name, each in after.items()
        if each != before.get(name, Latest())
    ]
    connection.cursor().executemany(_SQL["save"], rows)
    return admitted
