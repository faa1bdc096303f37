"""The base models and field types that events and settings are built from."""

import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

DEFAULT_TENANT = "default"
MAX_NESTING = 20

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Model(BaseModel):
    """Frozen, and tolerant of fields that a later release or another producer adds."""

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)


def storable(value: Any, depth: int = 0) -> Any:
    """The value without NULs and lone surrogates, which Postgres and UTF-8 cannot hold."""
    if depth > MAX_NESTING:
        raise ValueError(f"nested more than {MAX_NESTING} levels deep")
    if isinstance(value, str):
        text = value.replace("\x00", "")
        return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1) for item in value]
    return value


def digest(*parts: object) -> str:
    """A short, stable fingerprint of JSON-like values."""
    encoded = json.dumps(parts, sort_keys=True, default=str).encode()
    return hashlib.sha256(encoded).hexdigest()[:32]


def _identifier(value: Any) -> Any:
    if isinstance(value, str):
        # Every event holds dozens of ids, and nearly all are plain already.
        return (value if value.isprintable() else storable(value)).strip()
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _in_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year must be between 1900 and 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Text = Annotated[str, BeforeValidator(storable)]
Identifier = Annotated[str, Field(min_length=1, max_length=300), BeforeValidator(_identifier)]
Tenant = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"), BeforeValidator(_identifier)
]
Instant = Annotated[datetime, AfterValidator(_in_utc)]
"""A time in UTC. One given with no zone is taken as UTC."""


class Strict(BaseModel):
    """For hand-written files, in which an unknown key is a typo and is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid")
