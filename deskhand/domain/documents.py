"""A team's docs, and the passages that they are searched by."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from pydantic import Field

from deskhand.domain.audience import INTERNAL, Audience, Audiences, StatedAccess, is_staff_only
from deskhand.domain.base import Identifier, Instant, Model, Text
from deskhand.domain.models import Vectors

MAX_DOCUMENT_LENGTH = 5_000_000


class DocumentInfo(Model):
    """Everything about a doc but its text. An empty list means that it applies to all."""

    id: Identifier
    title: Text = Field(default="", max_length=1_000)
    url: Text | None = Field(default=None, max_length=2_000)
    audience: Audiences = (INTERNAL,)
    authority: int = Field(default=0, description="The higher one wins a conflict.")
    updated_at: Instant | None = None
    valid_from: date | None = None
    valid_until: date | None = Field(default=None, description="The last day on which it holds.")
    supersedes: tuple[Identifier, ...] = ()
    products: tuple[Identifier, ...] = ()
    regions: tuple[Identifier, ...] = ()
    plans: tuple[Identifier, ...] = ()
    language: Identifier | None = None


class Document(DocumentInfo):
    """A doc as plain text or Markdown, whatever format it came in."""

    text: Text = Field(max_length=MAX_DOCUMENT_LENGTH)


class SourceDocument(Document):
    """A doc as its source gave it, with what decides its audience."""

    access: StatedAccess = StatedAccess()
    default_audience: Audience | None = None
    """From an option, the workspace or an earlier version. Used if the doc states none."""

    def with_default(self, default: Audience | None) -> Self:
        audience = self.access.audience(default) or (INTERNAL,)
        return self.model_copy(update={"audience": audience, "default_audience": default})

    @property
    def lacks_audience(self) -> bool:
        return self.access.audience(self.default_audience) is None

    @property
    def narrowed_by(self) -> str | None:
        """The flag or hint that hides it from customers whom its given audience includes."""
        given = self.access.stated or self.default_audience
        if given is None or given == self.audience or is_staff_only(given):
            return None
        return self.access.flag or self.access.hint


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a doc that can be quoted by itself."""

    text: str
    headings: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    """Link targets in the text, as written."""


VIEW_KINDS = ("title", "summary", "passage", "question", "row", "approved")


@dataclass(frozen=True, slots=True)
class View:
    """One text that a doc can be found by."""

    kind: str
    """One of `VIEW_KINDS`."""
    text: str
    passage: int
    """The position of the passage that a match leads to."""


@dataclass(frozen=True)
class IndexedDocument:
    """A version of a doc, ready to be searched."""

    info: DocumentInfo
    version: str
    passages: tuple[Passage, ...]
    views: tuple[View, ...]
    vectors: Vectors
    """One row for each view."""
    added_in: int = 0
    """The revision of the tenant's docs that added this version."""
