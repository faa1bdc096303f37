"""The messages that keep docs, records and logs current."""

from pydantic import Field

from deskhand.domain.base import DEFAULT_TENANT, Tenant, Text
from deskhand.domain.documents import MAX_DOCUMENT_LENGTH, Document
from deskhand.domain.records import LogLine, Record


class DocumentChange(Document):
    """Adds, replaces or deletes a doc."""

    tenant: Tenant = DEFAULT_TENANT
    text: Text = Field(default="", max_length=MAX_DOCUMENT_LENGTH)
    deleted: bool = False


class RecordChange(Record):
    """Adds, replaces or deletes a record."""

    tenant: Tenant = DEFAULT_TENANT
    deleted: bool = False


class LogEntry(LogLine):
    """A log line about a customer."""

    tenant: Tenant = DEFAULT_TENANT
