"""Decodes the logical types of Kafka Connect's JSON converter, by the schema sent with a message.

Left as they are, a price would be quoted as "E34=" and a date as 20818.
"""

import base64
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from deskhand.domain.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS_PER_SECOND = {"Timestamp": 10**3, "MicroTimestamp": 10**6, "NanoTimestamp": 10**9}


def decode_payload(payload: Any, schema: Any) -> Any:
    try:
        return _decode(payload, schema)
    except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError):
        raise InputError("its Kafka Connect `payload` does not fit its `schema`") from None


def _decode(value: Any, schema: dict[str, Any] | None) -> Any:
    if value is None or not schema:
        return value
    logical_type = str(schema.get("name")).rpartition(".")[2]
    if logical_type == "VariableScaleDecimal":
        return _decimal(value["value"], value["scale"])
    if isinstance(value, dict):
        members = {each["field"]: each for each in schema.get("fields", ())}
        return {name: _decode(each, members.get(name)) for name, each in value.items()}
    if isinstance(value, list):
        return [_decode(each, schema.get("items")) for each in value]
    if logical_type == "Decimal" and isinstance(value, str):
        return _decimal(value, schema["parameters"]["scale"])
    if logical_type == "Date" and isinstance(value, int):
        return (_EPOCH + timedelta(days=value)).date().isoformat()
    if logical_type in _UNITS_PER_SECOND and isinstance(value, int):
        microseconds = value * 10**6 // _UNITS_PER_SECOND[logical_type]
        return (_EPOCH + timedelta(microseconds=microseconds)).isoformat()
    return value


def _decimal(encoded: str, scale: str | int) -> int | float:
    unscaled = int.from_bytes(base64.b64decode(encoded, validate=True), signed=True)
    return unscaled if int(scale) == 0 else float(Decimal(unscaled).scaleb(-int(scale)))
