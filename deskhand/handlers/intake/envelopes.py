"""Takes a message's fields out of whatever its producer wrapped them in.

That may be a schema registry's prefix, a CloudEvent in structured or binary mode, Kafka Connect's
schema and payload, a Debezium change event, or several of these inside each other.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from deskhand.domain.base import Tenant
from deskhand.domain.errors import InputError
from deskhand.domain.events import check_version
from deskhand.domain.topics import Topic
from deskhand.handlers.intake.connect_types import decode_payload
from deskhand.handlers.intake.tenants import single_tenant, tenants_named

_REGISTRY_PREFIX_BYTES = 5
"""A zero byte, then the schema's id in four."""
_AVRO_FILE_START = b"Obj\x01"
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_ROW_STATES = ("before", "after")
_CHANGE_METADATA = ("__deleted", "__op", "__table", "__collection", "__source_ts_ms")
_TENANT: TypeAdapter[str] = TypeAdapter(Tenant)


@dataclass(frozen=True)
class RawMessage:
    """A Kafka record or an HTTP request, as it came."""

    value: bytes | None
    key: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    """With names in lower case."""


@dataclass(frozen=True)
class Unwrapped:
    fields: dict[str, Any]
    """For a deletion, the last state of the row if the producer sent one."""
    tenants: tuple[str, ...] = ()
    """Each that the headers, the envelopes and the fields name."""
    is_deletion: bool = False
    table: str | None = None
    """The table that a change was captured from."""
    changed_at: datetime | None = None
    """When that change was made in the source database."""
    key: dict[str, Any] | str | None = None
    """The Kafka key: its fields if it is a JSON object, and otherwise its text."""

    @property
    def tenant(self) -> str | None:
        return single_tenant(self.tenants)

    @property
    def fields_with_tenant(self) -> dict[str, Any]:
        return {**self.fields, "tenant": self.tenant} if self.tenant else self.fields


def unwrap(topic: Topic, message: RawMessage) -> Unwrapped:
    """A null value is a tombstone: a deletion with no fields, of whatever its key names."""
    key = _read_key(message.key)
    if message.value is None:
        unwrapped = unwrap_object(topic, {}, message.headers)
        unwrapped = replace(unwrapped, is_deletion=True)
    else:
        _refuse_binary_format(message.headers.get("content-type", ""))
        unwrapped = unwrap_object(topic, read_json(message.value), message.headers)
    in_key = tenants_named(key) if isinstance(key, dict) else []
    return replace(unwrapped, key=key, tenants=(*unwrapped.tenants, *in_key))


def is_envelope(given: dict[str, Any]) -> bool:
    return "specversion" in given or _has_connect_schema(given) or _is_change_event(given)


def unwrap_object(
    topic: Topic | None, given: dict[str, Any], headers: Mapping[str, str]
) -> Unwrapped:
    attributes = {name[3:]: value for name, value in headers.items() if name[:3] in ("ce_", "ce-")}
    _check_cloud_event(topic, attributes)
    check_version(given)
    tenants = tenants_named(headers)
    if "specversion" in given:
        _check_cloud_event(topic, given)
        tenants += tenants_named({name: given[name] for name in given if name != "data"})
        _refuse_binary_format(str(given.get("datacontenttype", "")))
        given = _as_object(given.get("data"), "the envelope's `data`")
    given = _without_connect_schema(given)
    unwrapped = _from_change_event(given) if _is_change_event(given) else _from_row(given, headers)
    return replace(
        unwrapped, tenants=(*tenants, *unwrapped.tenants, *tenants_named(unwrapped.fields))
    )


def read_json(raw: bytes | None) -> dict[str, Any]:
    if raw is None:
        raise InputError("the message has a null value")
    try:
        parsed = json.loads(without_registry_prefix(raw).decode("utf-8-sig"), strict=False)
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8: byte {error.start} is invalid{_binary_hint(raw)}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}{_binary_hint(raw)}") from None
    if not isinstance(parsed, dict):
        raise InputError('expected a JSON object, such as {"id": "T-1", "text": "…"}')
    return parsed


def without_registry_prefix(raw: bytes) -> bytes:
    if raw.startswith(_AVRO_FILE_START):
        _refuse_binary_format("avro")
    if not (raw.startswith(b"\0") and len(raw) > _REGISTRY_PREFIX_BYTES):
        return raw
    body = raw[_REGISTRY_PREFIX_BYTES:]
    if not body.lstrip().startswith(b"{"):
        schema_id = int.from_bytes(raw[1:_REGISTRY_PREFIX_BYTES])
        raise InputError(
            f"it is Avro or Protobuf, with schema {schema_id} of a schema registry; "
            "Deskhand reads JSON, so use the JSON or JSON Schema serializer"
        )
    return body


def tenant_named(topic: Topic, message: RawMessage) -> str | None:
    """The first tenant of a message that may be unreadable in every other way."""
    names = tenants_named(message.headers)
    with suppress(InputError):
        names += tenants_named(read_json(message.value))
    with suppress(InputError):
        names += unwrap(topic, message).tenants
    with suppress(IndexError, ValidationError):
        return _TENANT.validate_python(names[0])
    return None


def _binary_hint(raw: bytes) -> str:
    """With no registry's prefix and no header, only control characters give such a format away."""
    is_binary = _CONTROL_CHARACTER.search(raw[:64]) and not raw.lstrip().startswith(b"{")
    return "; it looks like Avro or Protobuf, and Deskhand reads JSON" if is_binary else ""


def _refuse_binary_format(content_type: str) -> None:
    for name in ("Avro", "Protobuf"):
        if name.lower() in content_type.lower():
            raise InputError(f"it is {name}, and Deskhand reads JSON")


def _check_cloud_event(topic: Topic | None, attributes: dict[str, Any]) -> None:
    check_version(attributes)
    kind = str(attributes.get("type", ""))
    if topic and kind.startswith("deskhand.") and kind != topic.event_type:
        raise InputError(f"only events of type {topic.event_type} belong on {topic.name}")


def _has_connect_schema(given: dict[str, Any]) -> bool:
    return given.keys() == {"schema", "payload"}


def _is_change_event(given: dict[str, Any]) -> bool:
    return "op" in given and any(name in given for name in _ROW_STATES)


def _without_connect_schema(given: dict[str, Any]) -> dict[str, Any]:
    if not _has_connect_schema(given):
        return given
    return _as_object(decode_payload(given["payload"], given["schema"]), "its `payload`")


def _from_change_event(event: dict[str, Any]) -> Unwrapped:
    """Debezium's own envelope, with the row as it was before and after."""
    operation = event["op"]
    if operation not in ("c", "r", "u", "d"):
        raise InputError(f"Debezium's operation {str(operation)[:20]!r} is not about one row")
    row = (event.get("before") or {}) if operation == "d" else event.get("after")
    source = _as_object(event.get("source") or {}, "its `source`")
    table = source.get("table") or source.get("collection")
    return Unwrapped(
        # MongoDB's connector sends the document as a string.
        fields=read_json(row.encode(errors="replace"))
        if isinstance(row, str)
        else _as_object(row, "the changed row"),
        tenants=tuple(tenants_named({k: v for k, v in event.items() if k not in _ROW_STATES})),
        is_deletion=operation == "d",
        table=str(table) if table else None,
        changed_at=_from_milliseconds(source.get("ts_ms")),
    )


def _from_row(row: dict[str, Any], headers: Mapping[str, str]) -> Unwrapped:
    """A bare message, or a change that Debezium has flattened and marked with __ fields."""
    marks = {name: row.get(name, headers.get(name)) for name in _CHANGE_METADATA}
    table = marks["__table"] or marks["__collection"]
    return Unwrapped(
        fields={name: value for name, value in row.items() if name not in _CHANGE_METADATA},
        is_deletion=str(marks["__deleted"]).lower() == "true" or marks["__op"] == "d",
        table=str(table) if table else None,
        changed_at=_from_milliseconds(marks["__source_ts_ms"]),
    )


def _read_key(raw: bytes | None) -> dict[str, Any] | str | None:
    if not raw:
        return None
    with suppress(InputError):
        key = read_json(raw)
        if _has_connect_schema(key) and isinstance(key["payload"], str | int):
            return str(key["payload"])
        return _without_connect_schema(key)
    # The JSON converter writes a key that is a string in quotes.
    return raw.decode(errors="replace").strip('"')


def _from_milliseconds(given: Any) -> datetime | None:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(int(given) / 1000, UTC) if int(given) > 0 else None
    return None


def _as_object(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} is not a JSON object")
    return value
