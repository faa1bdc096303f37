"""The messages that keep docs, records and logs current."""

from pydantic import ConfigDict, Field

from deskhand.domain.audience import INTERNAL, Audiences
from deskhand.domain.base import DEFAULT_TENANT, Tenant, Text
from deskhand.domain.documents import MAX_DOCUMENT_LENGTH, Document
from deskhand.domain.records import LogLine, Record


class DocumentChange(Document):
    """Adds, replaces or deletes a doc."""

    tenant: Tenant = DEFAULT_TENANT
    audience: Audiences = Field(
        default=(INTERNAL,), description="If left out, the workspace's audience for docs, if any."
    )
    text: Text = Field(default="", max_length=MAX_DOCUMENT_LENGTH)
    deleted: bool = False


class RecordChange(Record):
    """Adds, replaces or deletes a record. Only a deletion or a customer needs no customer_id."""

    model_config = ConfigDict(json_schema_extra={"required": ["kind", "id"]})

    tenant: Tenant = DEFAULT_TENANT
    deleted: bool = False


class LogEntry(LogLine):
    """A log line about a customer."""

    tenant: Tenant = DEFAULT_TENANT
