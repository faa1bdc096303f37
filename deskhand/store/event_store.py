"""The event log, with each stage's queue and the outbox to Kafka."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.domain.ports import EventKey
from deskhand.domain.recorded_reads import StageInputs
from deskhand.domain.topics import KAFKA_TOPICS, Topic
from deskhand.store.database import BOOKKEEPING, Database
from deskhand.store.event_rows import (
    Base,
    Row,
    by_column,
    event_row,
    insert_rows,
    key_columns,
    output_rows,
    save_witnesses,
)
from deskhand.store.migrate import PgConnection
from deskhand.store.notifications import notify
from deskhand.store.packing import decompress
from deskhand.store.queries import load_queries
from deskhand.store.repositories.queue import ThreadKey, save_entries
from deskhand.store.repositories.requesters import save_requesters
from deskhand.store.repository import Repository
from deskhand.store.stored_events import (
    BASES,
    PASSING_BASE_ON,
    pack_conversation,
    unpack_conversation,
    unpack_event,
)

_SQL = load_queries(__package__, "events")
FOLLOW_INDEXES = (_SQL["follow_indexes"], ())
"""Goes before a statement that reads a little of a queue, which may suddenly be long."""
_BASE_TOPICS = {
    "bases": [each.name for each in BASES],
    "passing_base_on": [each.name for each in PASSING_BASE_ON],
}


class ConcurrencyError(Exception):
    """Another worker handled one of the events, or changed one of the conversations, first."""


@dataclass(frozen=True)
class BatchSnapshot:
    """What the log knew of a batch before a stage worked on it."""

    claims: Mapping[EventKey, Row | None]
    """For each event that is stored or was erased, its key in `pending_events`, if it has one."""
    bases: Mapping[EventKey, Base]
    conversations: Mapping[ThreadKey, Conversation]
    versions: Mapping[ThreadKey, int]

    def is_handled(self, event: AnyEvent) -> bool:
        return key_of(event) in self.claims and self.claims[key_of(event)] is None

    def agrees_with(self, other: "BatchSnapshot", event: AnyEvent) -> bool:
        """Whether both found the event and its conversation in the same state."""
        key, thread = key_of(event), event.key
        return (
            self.is_handled(event) == other.is_handled(event)
            and self.claims.get(key) == other.claims.get(key)
            and self.versions.get(thread) == other.versions.get(thread)
        )


def key_of(event: AnyEvent) -> EventKey:
    return event.tenant, event.id


class EventStore(Repository):
    def __init__(self, database: Database, *, outbox: bool = False) -> None:
        """With `outbox`, new events count as unsent until `mark_sent`."""
        super().__init__(database)
        self._outbox = outbox
        self._unsent_topics = frozenset(each.name for each in KAFKA_TOPICS if outbox)

    def append(self, events: Sequence[AnyEvent], *, is_sent: bool = False) -> list[AnyEvent]:
        """Stores events for their stages, and returns those that are neither there nor erased."""
        rows, unsent = [event_row(each) for each in events], () if is_sent else self._unsent_topics
        with self._database.as_service(writes={each.tenant for each in events}) as connection:
            added = set(insert_rows(connection, rows, unsent_topics=unsent))
            if added and not self._outbox:
                notify(connection)
        return list({key_of(each): each for each in events if key_of(each) in added}.values())

    def snapshot(self, events: Sequence[AnyEvent]) -> BatchSnapshot:
        if not events:
            return BatchSnapshot({}, {}, {}, {})
        _, stored, rows = self._database.run_pipelined(
            BOOKKEEPING,
            FOLLOW_INDEXES,
            (_SQL["stored_inputs"], by_column(list(map(key_columns, events))) | _BASE_TOPICS),
            (_SQL["conversations"], _columns(event.key for event in events)),
        )
        claims, bases = {}, {}
        for tenant, id, is_pending, topic, due_at, seq, base, packed_base in stored:
            claim = {"topic": topic, "tenant": tenant, "due_at": due_at, "seq": seq}
            claims[tenant, id] = claim if is_pending else None
            if packed_base:
                bases[tenant, id] = Base(base, decompress(packed_base))
        return BatchSnapshot(
            claims,
            bases,
            {(tenant, id): unpack_conversation(state) for tenant, id, _, state in rows},
            {(tenant, id): version for tenant, id, version, _ in rows},
        )

    def commit(
        self,
        snapshot: BatchSnapshot,
        inputs: Sequence[AnyEvent],
        outputs: Sequence[AnyEvent],
        changed: Mapping[ThreadKey, Conversation],
        stage_inputs: Mapping[EventKey, StageInputs],
    ) -> None:
        """Marks the inputs handled, and stores the outputs and the new state, or none of it."""
        if any(map(snapshot.is_handled, inputs)):
            raise ConcurrencyError
        claims = [claim for each in inputs if (claim := snapshot.claims.get(key_of(each)))]
        new = [event for event in inputs if key_of(event) not in snapshot.claims]
        new_rows = [event_row(each) | {"is_pending": False} for each in new]
        rows, carriers = output_rows(inputs, outputs, snapshot.bases, stage_inputs)
        tenants = {each.tenant for each in (*inputs, *outputs)} | {tenant for tenant, _ in changed}
        with self._database.as_service(writes=tenants) as connection:
            with connection.pipeline():
                saved = _save_conversations(connection, snapshot, changed)
                claimed = connection.execute(_SQL["claim"], by_column(claims)) if claims else None
                added_inputs = insert_rows(connection, new_rows)
                added_outputs = insert_rows(
                    connection, rows, unsent_topics=self._unsent_topics, are_outputs=True
                )
                save_entries(connection, snapshot.conversations, changed, outputs)
                save_requesters(connection, snapshot.conversations, changed)
            if (
                sum(is_current for (is_current,) in saved) < len(changed)
                or (claimed is not None and claimed.rowcount < len(claims))
                or set(map(key_of, new)).difference(added_inputs)
            ):
                raise ConcurrencyError
            # After a restore, an output may have come back from Kafka before its cause was handled.
            added = set(added_outputs)
            left = {key: e for key, e in stage_inputs.items() if carriers.get(key) not in added}
            save_witnesses(connection, left)
            if not inputs:
                _check_causes(connection, outputs)

    def pending(self, topics: Collection[str], due: datetime, limit: int) -> list[AnyEvent]:
        values = {"topics": list(topics), "due": due, "limit": limit}
        return self._events("pending", values, FOLLOW_INDEXES)

    def find(self, keys: Collection[EventKey]) -> dict[EventKey, AnyEvent]:
        found = self._events("find", _columns(keys)) if keys else []
        return {key_of(event): event for event in found}

    def get(self, tenant: str, id: str) -> AnyEvent | None:
        return self.find([(tenant, id)]).get((tenant, id))

    def is_erased(self, tenant: str, topic: Topic, id: str, thread_id: str) -> bool:
        """Whether an event that is not in the log has been erased."""
        rows = self._read_as_service(_SQL["is_erased"], [tenant, topic.name, id, thread_id])
        return rows == [(True,)]

    def known_tenants(self, names: Collection[str]) -> set[str]:
        """Those of the names that have docs, records or staff."""
        return {name for (name,) in self._read_as_service(_SQL["known_tenants"], [list(names)])}

    def conversation(self, tenant: str, thread_id: str) -> Conversation | None:
        rows = self._query(tenant, _SQL["conversations"], [[tenant], [thread_id]])
        return unpack_conversation(rows[0][3]) if rows else None

    def thread(self, tenant: str, thread_id: str) -> list[AnyEvent]:
        rows = self._query(tenant, _SQL["thread"], [tenant, thread_id])
        return [unpack_event(stored) for (stored,) in rows]

    def unsent_outputs(self, causes: Sequence[AnyEvent]) -> list[AnyEvent]:
        keys = [key_columns(each) for each in causes]
        return self._events("unsent_outputs", by_column(keys)) if keys else []

    def unsent_before(self, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        """The earlier unsent events of the same conversations, which must be published first."""
        if not events:
            return []
        tenants, threads = _columns(each.key for each in events)
        own = {"topics": list({e.topic.name for e in events}), "ids": [e.id for e in events]}
        return self._events("unsent_before", {"tenants": tenants, "threads": threads, **own})

    def unsent(self, older_than: timedelta, limit: int) -> list[AnyEvent]:
        return self._events("unsent_since", [older_than, limit], FOLLOW_INDEXES)

    def mark_sent(self, events: Sequence[AnyEvent]) -> None:
        self._database.run_pipelined(
            BOOKKEEPING, FOLLOW_INDEXES, (_SQL["mark_sent"], _columns(map(key_of, events)))
        )

    def _events(self, query: str, parameters: Any, *first: tuple[str, Any]) -> list[AnyEvent]:
        *_, rows = self._database.run_pipelined(BOOKKEEPING, *first, (_SQL[query], parameters))
        return [unpack_event(stored) for (stored,) in rows]


def _check_causes(connection: PgConnection, outputs: Sequence[AnyEvent]) -> None:
    """Fails if a cause was erased. A retry claims no input, so nothing else would notice."""
    causes = {(each.tenant, each.causationid) for each in outputs if each.causationid}
    if connection.execute(_SQL["find"], _columns(causes)).rowcount < len(causes):
        raise InputError("its conversation has been erased")


def _save_conversations(
    connection: PgConnection, snapshot: BatchSnapshot, changed: Mapping[ThreadKey, Conversation]
) -> Iterable[tuple[Any, ...]]:
    rows = [
        {
            "tenant": key[0],
            "thread_id": key[1],
            "version": snapshot.versions.get(key, 0) + 1,
            "state": state,
            "packed": packed,
        }
        for key, (state, packed) in zip(
            changed, map(pack_conversation, changed.values()), strict=True
        )
    ]
    return connection.execute(_SQL["save_conversations"], by_column(rows)) if rows else ()


def _columns(pairs: Iterable[tuple[str, str]]) -> list[list[str]]:
    ordered = sorted(set(pairs))
    return [[first for first, _ in ordered], [second for _, second in ordered]]
