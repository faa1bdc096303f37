"""What is known about one customer: rows from a system of record, and log lines."""

from typing import Annotated

from pydantic import BeforeValidator, Field, JsonValue

from deskhand.domain.base import Identifier, Instant, Model, Text, storable

CUSTOMERS_KIND = "customers"
PERSONAL_COLUMNS = ("name", "first_name", "last_name", "email", "phone", "address")
MAX_LOG_MESSAGE_LENGTH = 2_000

RecordKind = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,62}$")]
RecordValues = Annotated[dict[str, JsonValue], BeforeValidator(storable)]


class Record(Model):
    """A row such as an order or a charge. A row of kind `customers` belongs to itself."""

    kind: RecordKind
    id: Identifier
    customer_id: Identifier
    values: RecordValues = Field(default_factory=dict)
    updated_at: Instant | None = Field(default=None, description="When the source last knew it.")


class DeletedRecord(Model):
    kind: RecordKind
    id: Identifier
    updated_at: Instant | None = None


class LogLine(Model):
    customer_id: Identifier
    time: Instant
    message: Text = Field(default="", max_length=MAX_LOG_MESSAGE_LENGTH)
    level: Identifier = "info"
    code: Identifier | None = Field(default=None, description="An error code, such as E-4821.")
    request_id: Identifier | None = None
    service: Identifier | None = None
