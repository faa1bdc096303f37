"""Keeps docs, records and logs current, from files and from their topics alike."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from typing import Any

from pydantic import ValidationError

from deskhand.connectors.files.documents import parse_document
from deskhand.connectors.files.logs import parse_log_message
from deskhand.connectors.files.problems import Skipped
from deskhand.context.indexing import index_documents, version_of
from deskhand.domain.base import DEFAULT_TENANT, digest
from deskhand.domain.clock import Clock
from deskhand.domain.documents import Document, View
from deskhand.domain.errors import InputError, describe
from deskhand.domain.feeds import DocumentChange, LogEntry, RecordChange
from deskhand.domain.models import Encoder
from deskhand.domain.records import MAX_LOG_MESSAGE_LENGTH, LogLine, Record
from deskhand.domain.topics import DOCS, LOGS, Topic
from deskhand.handlers.envelopes import RawMessage, unwrap
from deskhand.inference.text.masking import mask_secrets
from deskhand.store.customers import PostgresCustomerData
from deskhand.store.erasure import Erasures
from deskhand.store.library import PostgresLibrary

TOPIC_ORIGIN = "the docs topic"

Enrich = Callable[[str, Document], tuple[View, ...]]
"""Gives further views of a tenant's doc."""

Change = tuple[str, DocumentChange | RecordChange | LogEntry]
"""Where a change came from, and the change."""


@dataclass
class Indexed:
    """What came of adding docs."""

    counts: Counter[str] = field(default_factory=Counter)
    taken_over: dict[str, str] = field(default_factory=dict)
    """Ids that another file or folder had used, with that origin."""


@dataclass(frozen=True)
class Feeder:
    library: PostgresLibrary
    customers: PostgresCustomerData
    encoder: Encoder
    log_retention: timedelta
    clock: Clock
    enrich: Enrich
    erasures: Erasures

    def add_documents(
        self, tenant: str, origin: str, documents: Sequence[Document], tally: Indexed
    ) -> None:
        latest = {document.id: document for document in documents}
        stored = self.library.stored(tenant, latest)
        same = {
            id
            for id, each in stored.items()
            if each.version == version_of(latest[id]) and not each.outdated
        }
        changed = [document for id, document in latest.items() if id not in same]
        erased = self.erasures.erased_docs(tenant, changed)
        wanted = [each for each in changed if each.id not in erased]
        earlier = self.library.indexed(tenant, [each.id for each in wanted if each.id in stored])
        indexed, embedded = index_documents(
            wanted, earlier, self.encoder, partial(self.enrich, tenant)
        )
        if indexed:
            self.library.save(
                tenant, origin, [(each, latest[each.info.id].text) for each in indexed]
            )
        # A doc whose text was deleted must not live on in its old version.
        if emptied := {each.id for each in changed} - {each.info.id for each in indexed}:
            self.library.remove(tenant, emptied)
        if moved := [id for id in same if stored[id].origin != origin]:
            self.library.move(tenant, origin, moved)
        tally.taken_over |= {
            id: each.origin
            for id, each in stored.items()
            if each.origin != origin and id not in same
        }
        tally.counts.update("updated" if each.info.id in stored else "added" for each in indexed)
        tally.counts.update(
            unchanged=len(same), empty=len(emptied - erased), erased=len(erased), embedded=embedded
        )

    def index_outdated(self) -> None:
        """Indexes again the docs that another encoder, or an earlier release, indexed."""
        while outdated := self.library.some_outdated():
            for (tenant, origin), group in groupby(outdated, key=lambda each: each[:2]):
                self.add_documents(tenant, origin, [each[2] for each in group], Indexed())

    def add_records(self, tenant: str, records: Sequence[Record]) -> int:
        """Returns how many were left out, as an erased customer's."""
        return self.customers.save_records(tenant, [_without_secrets(each) for each in records])

    def add_log_lines(self, tenant: str, lines: Sequence[tuple[object, LogLine]]) -> Counter[str]:
        """Each line comes with what tells it from an equal one. Counts those left out, by why."""
        oldest = self.clock() - self.log_retention
        masked = [(mark, _masked(line)) for mark, line in lines if line.time >= oldest]
        by_id = {digest(mark, line.model_dump()): line for mark, line in masked}
        erased = self.customers.save_log_lines(tenant, by_id)
        return Counter(expired=len(lines) - len(masked), erased=erased)

    def expire(self) -> None:
        self.customers.expire_log_lines(self.clock() - self.log_retention)

    def read(
        self, topic: Topic, raw: RawMessage, origin: str, sent_at: datetime | None = None
    ) -> list[Change]:
        """`sent_at` dates a log line that has no time, so that a redelivery is not taken as new."""
        try:
            if topic is LOGS:
                entries = self._log_entries(raw.value, sent_at or self.clock())
                return [(f"{origin}#{at}", each) for at, each in enumerate(entries)]
            fields = unwrap(topic, raw).fields_with_tenant
            change = (
                self._doc_change(fields) if topic is DOCS else RecordChange.model_validate(fields)
            )
            return [(origin, change)]
        except ValidationError as error:
            raise InputError(describe(error)) from None

    def apply(self, changes: Sequence[Change]) -> None:
        """In order, since a later change to a doc or record undoes an earlier one."""
        for (kind, tenant, deleted), group in groupby(changes, key=_kind_of):
            origins, items = zip(*group, strict=True)
            if kind is LogEntry:
                self.add_log_lines(tenant, list(zip(origins, items, strict=True)))
            elif kind is RecordChange and deleted:
                self.customers.save_records(tenant, [], deleted=items)
            elif kind is RecordChange:
                self.add_records(tenant, items)
            elif deleted:
                self.library.remove(tenant, [each.id for each in items])
            else:
                self.add_documents(tenant, TOPIC_ORIGIN, items, Indexed())

    def _doc_change(self, fields: dict[str, Any]) -> DocumentChange:
        head = {
            name: fields[name]
            for name in ("id", "tenant", "deleted")
            if fields.get(name) is not None
        }
        change = DocumentChange.model_validate(head)
        if change.deleted:
            return change
        try:
            document = parse_document(fields, change.tenant)
        except InputError:
            # The new version may have been meant to restrict the doc, so the old one cannot stay.
            self.library.remove(change.tenant, [change.id])
            raise
        if isinstance(document, Skipped):
            return change.model_copy(update={"deleted": True})
        return DocumentChange(**document.model_dump(), tenant=change.tenant)

    def _log_entries(self, raw: bytes | None, sent_at: datetime) -> list[LogEntry]:
        if raw is None:
            raise InputError("the message has a null value")
        tenant = DEFAULT_TENANT
        if _is_one_json_object(raw):
            fields = unwrap(LOGS, RawMessage(raw)).fields_with_tenant
            tenant, raw = fields.pop("tenant", None) or tenant, json.dumps(fields).encode()
        lines = parse_log_message(raw, sent_at)
        return [LogEntry(**line.model_dump(), tenant=tenant) for line in lines]


def _is_one_json_object(raw: bytes) -> bool:
    try:
        return isinstance(json.loads(raw), dict)
    except (ValueError, RecursionError):
        return False


def _kind_of(change: Change) -> tuple[type, str, bool]:
    return type(change[1]), change[1].tenant, getattr(change[1], "deleted", False)


def _without_secrets(record: Record) -> Record:
    return record.model_copy(update={"values": json.loads(mask_secrets(json.dumps(record.values)))})


def _masked(line: LogLine) -> LogLine:
    message = mask_secrets(line.message)[:MAX_LOG_MESSAGE_LENGTH]
    return LogLine(**{**line.model_dump(), "message": message})
