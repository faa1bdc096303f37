"""Reads a doc from a message of the docs topic."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from deskhand.domain.base import storable
from deskhand.domain.documents import SourceDocument
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.cell_values import as_identifier, as_text, is_deleted
from deskhand.handlers.intake.columns import Columns, Row
from deskhand.handlers.intake.dates import DateReader
from deskhand.handlers.intake.skipped_rows import Skipped, reason_for
from deskhand.ingestion.readers.docs.addresses import with_working_links
from deskhand.ingestion.readers.docs.audience import find_banner
from deskhand.ingestion.readers.docs.conversion import convert_cell
from deskhand.ingestion.readers.docs.metadata import (
    ALIASES,
    DocumentBuilder,
    normalized_text,
    title_of,
    with_front_matter,
)


def document_identity(
    fields: dict[str, Any], day_first: bool | None
) -> tuple[str, datetime | None, bool]:
    """A message's id and date, and whether it deletes the doc, even if the rest is unreadable."""
    columns, row = Columns(ALIASES, {}, (), ()), Row("the message", fields, "")
    try:
        id = as_identifier(columns.get(row, "id"), "id")
    except ValueError as error:
        raise InputError(reason_for(error)) from None
    if id is None:
        raise InputError("the doc has no `id`")
    front_matter: dict[str, Any] = {}
    with suppress(ValueError, InputError):
        front_matter = convert_cell(as_text(columns.get(row, "text"), "text")).metadata
    try:
        described = with_front_matter(row, front_matter)
        dates = DateReader(day_first, list)
        updated_at = dates.instant(described, columns.key("updated_at", described.by_key))
    except (ValueError, InputError):
        updated_at = None
    return storable(id), updated_at, is_deleted(row)


def parse_document(fields: dict[str, Any], day_first: bool | None) -> SourceDocument | Skipped:
    """A message of the docs topic, under the same rules on audiences and drafts as a file."""
    columns = Columns(ALIASES, {}, [("text",)], ())
    builder = DocumentBuilder(columns, DateReader(day_first, list), None, set())
    try:
        row = Row("the message", fields, "")
        if not columns.key("text", row.by_key):
            raise ValueError("the doc has no `text`; to remove it, send `deleted: true`")
        page = convert_cell(as_text(columns.get(row, "text"), "text"), title_of(columns, row))
        described = with_front_matter(row, page.metadata)
        built = builder.build(
            described, normalized_text(page.text), "", "", find_banner(*page.margins)
        )
        if isinstance(built, Skipped):
            return built
        text = with_working_links(built.text, None, built.url, None, {})
        return built.model_copy(update={"text": text})
    except ValueError as error:
        raise InputError(reason_for(error)) from None
