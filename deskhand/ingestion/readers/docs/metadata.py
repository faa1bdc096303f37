"""Builds a doc from its text and the metadata of its file or row."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from deskhand.domain.documents import SourceDocument
from deskhand.handlers.intake.cell_values import (
    as_flag,
    as_identifier,
    as_text,
    check_tenant,
    is_absent,
    is_deleted,
    tidy,
)
from deskhand.handlers.intake.columns import Columns, Row, key_of, snake_case
from deskhand.handlers.intake.dates import DateReader
from deskhand.handlers.intake.skipped_rows import Skipped, quoted
from deskhand.ingestion.readers.docs.audience import find_banner, metadata_items, read_access
from deskhand.ingestion.readers.numbers import parse_number
from deskhand.text.markup.content import opening_heading, reason_to_skip

ALIASES = {
    "id": "id doc_id document_id article_id faq_id",
    "title": "title question subject name heading frage",
    "text": "text answer body content markdown body_html html page_content response antwort",
    "url": "html_url url link permalink canonical_url source_url",
    "audience": "audience",
    "authority": "authority",
    "updated_at": (
        "updated_at updated last_updated last_modified modified modified_at lastmod edited_at date"
    ),
    "valid_from": "valid_from effective_from effective_date effective starts",
    "valid_until": "valid_until valid_to expires expires_at expires_on expiry expiry_date",
    "supersedes": "supersedes replaces",
    "products": "products product",
    "regions": "regions region countries country",
    "plans": "plans plan tiers tier",
    "language": "language lang locale",
}
_METADATA_KEYS = ("metadata", "meta", "frontmatter")
LIST_NAMES = ("docs", "documents", "articles", "faqs", "faq", "pages")

_MAX_TITLE_LENGTH = 1_000
_UNPUBLISHED = ("draft", "unpublished", "wip", "inreview", "inprogress", "archived", "deleted")
_DRAFT_TITLE = re.compile(r"^\W{0,2}(?:draft|wip)(?:[:\])]| -|$)|[(\[](?:draft|wip)[)\]]$", re.I)
_LIST_SEPARATOR = re.compile(r"[,;|\n]")
_APPLIES_TO_ALL = ("all", "any", "global", "worldwide", "*")
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_]\w{2,8}){0,2}")


@dataclass(frozen=True)
class DocumentBuilder:
    columns: Columns
    dates: DateReader
    tenant: str | None
    """None if the tenant has been settled already."""
    named: set[str]
    """Gains the id of every doc that is met, whether or not it can be used."""

    def build(
        self, row: Row, text: str, default_id: str, default_title: str, hint: str | None
    ) -> SourceDocument | Skipped:
        """`hint` is a sign in the doc's path or margins that it is restricted."""
        if self.tenant:
            check_tenant(row, self.tenant)
        id = self._identifier(row, "id") or default_id
        self.named.add(id)
        title = tidy(as_text(self.columns.get(row, "title"), "title"))
        title = " ".join((title or opening_heading(text) or default_title).split())
        if reason := _why_unpublished(row, title) or reason_to_skip(text):
            return row.skipped(reason, harmless=True)
        document = SourceDocument(
            id=id,
            title=title[:_MAX_TITLE_LENGTH],
            text=text,
            url=self._identifier(row, "url"),
            access=read_access(self._statements(row), hint or find_banner(title, text)),
            authority=_authority(self._identifier(row, "authority")),
            updated_at=self.dates.instant(row, self.columns.key("updated_at", row.by_key)),
            valid_from=self._day(row, "valid_from"),
            valid_until=self._day(row, "valid_until"),
            supersedes=self._names(row, "supersedes"),
            products=self._scope(row, "products"),
            regions=self._scope(row, "regions"),
            plans=self._scope(row, "plans"),
            language=_language(self._identifier(row, "language")),
        )
        return document.with_default(None)

    def _statements(self, row: Row) -> Iterator[tuple[str, Any]]:
        """A title or a plan may be called "Private" without the doc being so."""
        content = self.columns.used(row.by_key) - {"audience"}
        yield from (item for item in metadata_items(row.values) if item[0] not in content)
        yield "audience", self.columns.get(row, "audience")
        yield from metadata_items(row.surroundings)

    def _identifier(self, row: Row, field: str) -> str | None:
        return as_identifier(self.columns.get(row, field), field)

    def _day(self, row: Row, field: str) -> date | None:
        if key_of(str(self.columns.get(row, field))[:10]) in ("never", "none"):
            return None
        moment = self.dates.read(row, self.columns.key(field, row.by_key))
        return moment.date() if isinstance(moment, datetime) else moment

    def _names(self, row: Row, field: str) -> tuple[str, ...]:
        value = self.columns.get(row, field)
        if is_absent(value):
            return ()
        items = value if isinstance(value, list) else _LIST_SEPARATOR.split(as_text(value, field))
        names = (as_identifier(item, field) for item in items)
        return tuple(name.strip("[]'\" ") for name in names if name and name.strip("[]'\" "))

    def _scope(self, row: Row, field: str) -> tuple[str, ...]:
        names = self._names(row, field)
        return () if any(name.lower() in _APPLIES_TO_ALL for name in names) else names


def _why_unpublished(row: Row, title: str) -> str | None:
    stated = row.by_key
    if is_deleted(row):
        return "is deleted"
    for key in ("status", "state"):
        if key_of(str(stated.get(key))[:20]) in _UNPUBLISHED:
            return f"is not published ({key}: {snake_case(str(stated[key])[:20])})"
    if as_flag(stated.get("published")) is False or as_flag(stated.get("archived")):
        return "is not published"
    is_draft = as_flag(stated.get("draft")) or as_flag(stated.get("isdraft"))
    return "is a draft" if is_draft or _DRAFT_TITLE.search(title) else None


def _authority(word: str | None) -> int:
    number = parse_number(word or "0")
    if number is None or not isinstance(number.with_point, int) or abs(number.with_point) > 10**9:
        raise ValueError(f"`authority` is {quoted(word)}; write a whole number, higher to win")
    return number.with_point


def _language(word: str | None) -> str | None:
    tag = _LANGUAGE_TAG.fullmatch((word or "").lower())
    return tag[1] if tag else word


def title_of(columns: Columns, row: Row) -> str:
    return as_text(columns.get(row, "title"), "title")


def normalized_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\xa0", " "))


def with_front_matter(row: Row, metadata: dict[str, Any]) -> Row:
    return with_metadata_lifted(replace(row, values={**row.values, "front matter": metadata}))


def with_metadata_lifted(row: Row) -> Row:
    """What stands under `metadata` counts as the row's own, unless the row says otherwise."""
    values = dict(row.values)
    for name, value in row.values.items():
        if key_of(name) in _METADATA_KEYS:
            values[name] = inner = _as_mapping(value)
            taken = {key_of(own) for own in values}
            values |= {key: item for key, item in inner.items() if key_of(key) not in taken}
    return replace(row, values=values)


def _as_mapping(value: Any) -> dict[str, Any]:
    try:
        parsed = json.loads(value) if isinstance(value, str) and value.strip() else value or {}
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise ValueError("`metadata` is not a JSON object; repair it, as it may restrict the doc")
    return parsed
