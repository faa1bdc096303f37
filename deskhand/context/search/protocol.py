"""What the rest of Deskhand may ask of doc search."""

from collections.abc import Collection, Sequence
from typing import Protocol

from deskhand.context.search.hits import Hit
from deskhand.context.search.query import Query
from deskhand.domain.documents import DocumentInfo


class DocSearch(Protocol):
    """One tenant's docs. A doc outside `audiences` is never returned and never affects a score."""

    def search(self, query: Query, audiences: Collection[str], limit: int) -> list[Hit]:
        """One hit for each doc, best first."""

    def expect(self, query: Query, audiences: Collection[str], limit: int) -> None:
        """Says that this search will follow, so that it may be run together with others."""

    def corrected(self, text: str, audiences: Collection[str]) -> str:
        """The text without its typos."""

    def mentioning(self, identifier: str, audiences: Collection[str]) -> list[Hit]:
        """The docs that hold exactly this code, with those that explain it first."""

    def linked(self, hit: Hit, audiences: Collection[str]) -> list[Hit]:
        """The docs that the hit's passage links to."""

    def successors(self, doc_id: str) -> Sequence[DocumentInfo]:
        """The docs that say they supersede this one, whoever may see them."""
