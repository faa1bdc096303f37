"""Reads a message of the docs, records or logs topic, with the readers that files go through."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from pydantic import TypeAdapter

from deskhand.domain.base import DEFAULT_TENANT, Tenant, digest
from deskhand.domain.documents import SourceDocument
from deskhand.domain.errors import InputError
from deskhand.domain.feeds import DOC, LogEntry, SourceChange, SourceTime
from deskhand.domain.records import DeletedRecord, Record
from deskhand.domain.topics import DOCS, LOGS, Topic
from deskhand.handlers.intake.envelopes import (
    RawMessage,
    Unwrapped,
    unwrap,
    without_registry_prefix,
)
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.handlers.intake.tenants import single_tenant, tenants_named
from deskhand.ingestion.readers.docs.topic_docs import document_identity, parse_document
from deskhand.ingestion.readers.logs import parse_log_message
from deskhand.ingestion.readers.records import parse_record
from deskhand.workspace.settings import Settings

_TENANT: TypeAdapter[str] = TypeAdapter(Tenant)
_UNAVAILABLE = "__debezium_unavailable_value"


@dataclass(frozen=True)
class Upsert:
    """Adds or replaces a doc or record."""

    tenant: str
    change: SourceChange
    item: SourceDocument | Record
    key_hash: str | None


@dataclass(frozen=True)
class Deletion:
    tenant: str
    change: SourceChange


@dataclass(frozen=True)
class UnreadableDoc:
    """A version of a doc that cannot be read, which may have been meant to restrict it."""

    tenant: str
    change: SourceChange
    reason: str


@dataclass(frozen=True)
class Tombstone:
    """A null value. What it deletes depends on what has been stored by the time it is applied."""

    topic: Topic
    tenant: str | None
    key: dict[str, Any] | str
    key_hash: str
    origin: str


@dataclass(frozen=True)
class LoggedLine:
    tenant: str
    place: str
    line: LogEntry


FeedMessage = Upsert | Deletion | UnreadableDoc | Tombstone | LoggedLine


def read_change(topic: Topic, raw: RawMessage, origin: str, settings: Settings) -> FeedMessage:
    unwrapped, day_first = unwrap(topic, raw), settings.day_first
    tenant = _TENANT.validate_python(unwrapped.tenant or DEFAULT_TENANT)
    key_hash = digest(raw.key.hex()) if raw.key else None
    if raw.value is None:
        if not (unwrapped.key and key_hash):
            raise InputError("the message has a null value and no key, so it names nothing")
        return Tombstone(topic, unwrapped.tenant, unwrapped.key, key_hash, origin)
    fields = _with_key(unwrapped)
    found: SourceDocument | Skipped | Record | DeletedRecord
    if topic is DOCS:
        kind, (id, updated_at, is_deletion) = DOC, document_identity(fields, day_first)
        try:
            if not is_deletion:
                _check_complete(fields)
                found = parse_document(fields, day_first)
        except InputError as error:
            change = SourceChange(DOC, id, SourceTime(updated_at, unwrapped.changed_at))
            return UnreadableDoc(tenant, change, str(error))
    else:
        found = parse_record(fields, unwrapped.table, day_first, settings.shared_records)
        kind, id, updated_at = found.kind, found.id, found.updated_at
        if not (is_deletion := isinstance(found, DeletedRecord)):
            _check_complete(fields)
    if is_deletion:
        # In a captured deletion, `updated_at` dates the row's last state and not its end.
        time = SourceTime(None if unwrapped.changed_at else updated_at, unwrapped.changed_at)
        return Deletion(tenant, SourceChange(kind, id, time, deleted_by=digest(origin)))
    change = SourceChange(kind, id, SourceTime(updated_at, unwrapped.changed_at))
    if isinstance(found, SourceDocument | Record):
        return Upsert(tenant, change, found, key_hash)
    # A draft takes the doc down until it is published again, perhaps under the same date.
    return Deletion(tenant, change)


def read_log_lines(raw: RawMessage, origin: str, sent_at: datetime) -> list[LoggedLine]:
    if raw.value is None:
        raise InputError("the message has a null value")
    value, tenant = without_registry_prefix(raw.value), single_tenant(tenants_named(raw.headers))
    if _is_one_json_object(value):
        if (unwrapped := unwrap(LOGS, raw)).is_deletion:
            return []
        value, tenant = json.dumps(unwrapped.fields).encode(), unwrapped.tenant
    lines = parse_log_message(value, sent_at, tenant)
    return [LoggedLine(line.tenant, f"{origin}#{at}", line) for at, line in enumerate(lines)]


def _with_key(unwrapped: Unwrapped) -> dict[str, Any]:
    """Adds the Kafka key to a captured deletion, whose row may be absent or mostly blank."""
    if not unwrapped.is_deletion:
        return unwrapped.fields
    stated = {name: value for name, value in unwrapped.fields.items() if value is not None}
    if isinstance(unwrapped.key, dict):
        stated = unwrapped.key | stated
    elif unwrapped.key and not stated.keys() - {"kind", "tenant"}:
        stated["id"] = unwrapped.key
    return stated | {"deleted": True}


def _check_complete(fields: dict[str, Any]) -> None:
    if _UNAVAILABLE in fields.values():
        raise InputError(
            "Debezium left out a large column that did not change; "
            "set REPLICA IDENTITY FULL on the table"
        )


def _is_one_json_object(raw: bytes) -> bool:
    try:
        return isinstance(json.loads(raw), dict)
    except (ValueError, RecursionError):
        return False


def writable_runs(messages: Sequence[FeedMessage]) -> Iterator[list[Any]]:
    """Neighbours of one type and tenant, which can be written together.

    A second version of a doc starts a new run, since its audience may depend on the first.
    """
    for (_, _, is_doc), group in groupby(messages, key=_run_key):
        run: dict[object, FeedMessage] = {}
        for each in group:
            name = each.change.id if is_doc and isinstance(each, Upsert) else len(run)
            if name in run:
                yield list(run.values())
                run = {}
            run[name] = each
        yield list(run.values())


def _run_key(message: FeedMessage) -> tuple[type, str | None, bool]:
    is_doc = isinstance(message, Upsert | Deletion) and message.change.kind == DOC
    return type(message), message.tenant, is_doc
