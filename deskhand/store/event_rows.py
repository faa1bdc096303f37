"""Writes events to the log, within the caller's transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from deskhand.domain.events import AnyEvent
from deskhand.domain.ports import EventKey
from deskhand.domain.recorded_reads import StageInputs
from deskhand.domain.tickets import Ticket
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.stored_events import BASES, WITNESS_CARRIERS, pack_event, pack_witness

_SQL = load_queries(__package__, "events")

Row = dict[str, Any]


class Base(NamedTuple):
    """The stored event that an input's outputs are compressed against."""

    seq: int
    text: bytes


def key_columns(event: AnyEvent) -> Row:
    return {
        "tenant": event.tenant,
        "id": event.id,
        "topic": event.topic.name,
        "thread_id": event.subject,
    }


def by_column(rows: Sequence[Row]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def event_row(
    event: AnyEvent, base: Base | None = None, cause_witness: StageInputs | None = None
) -> Row:
    body, packed, quotations = pack_event(event, base.text if base else b"", cause_witness)
    return {
        **key_columns(event),
        "ticket_id": event.data.id if isinstance(event.data, Ticket) else None,
        "cause": event.causationid,
        "body": body,
        "packed": packed,
        "base": base.seq if base else None,
        "quotations": quotations,
        "due_at": event.data.due_at if event.topic.timer else event.time,
        "is_pending": event.needs_handling,
    }


def output_rows(
    inputs: Sequence[AnyEvent],
    outputs: Sequence[AnyEvent],
    bases: Mapping[EventKey, Base],
    witnesses: Mapping[EventKey, StageInputs],
) -> tuple[list[Row], dict[EventKey, EventKey]]:
    """Also gives, for each input whose witness is in one of the rows, that row's key."""
    topics = {(each.tenant, each.id): each.topic for each in inputs}
    rows: list[Row] = []
    carriers: dict[EventKey, EventKey] = {}
    for event in outputs:
        base = witness = None
        if (cause := (event.tenant, event.causationid or "")) in topics:
            base = None if event.topic in BASES else bases.get(cause)
            if cause not in carriers and event.topic in WITNESS_CARRIERS.get(topics[cause], ()):
                witness, carriers[cause] = witnesses.get(cause), (event.tenant, event.id)
        rows.append(event_row(event, base, witness))
    return rows, carriers


def insert_rows(
    connection: PgConnection,
    rows: Sequence[Row],
    *,
    unsent_topics: Collection[str] = (),
    are_outputs: bool = False,
) -> Iterable[tuple[Any, ...]]:
    """Returns the keys of the rows that were added. Only outputs are not checked for erasure."""
    if not rows:
        return ()
    quoted = [(row["tenant"], *each) for row in rows for each in row["quotations"].items()]
    if quoted:
        columns = [list(column) for column in zip(*set(quoted), strict=True)]
        connection.execute(_SQL["save_quotations"], columns)
    values = {
        "quotations": [",".join(row["quotations"]) or None for row in rows],
        "unsent_topics": list({row["topic"] for row in rows}.intersection(unsent_topics)),
        "are_outputs": are_outputs,
    }
    return connection.execute(_SQL["append"], by_column(rows) | values)


def save_witnesses(connection: PgConnection, witnesses: Mapping[EventKey, StageInputs]) -> None:
    """Adds each to its event's own row, which rewrites that row."""
    names = ("tenant", "id", "witness", "packed")
    rows = [dict(zip(names, (*key, *pack_witness(e)), strict=True)) for key, e in witnesses.items()]
    if rows:
        connection.execute(_SQL["save_witnesses"], by_column(rows))
