"""What a search returns."""

from dataclasses import dataclass

from deskhand.domain.documents import IndexedDocument


@dataclass(frozen=True)
class Hit:
    document: IndexedDocument
    passage: int
    """The position of the passage that matched best."""
    score: float
    """Comparable within one result."""
    views: tuple[str, ...]
    """What matched: kinds of view, "words", "identifier", "link" or "reranker"."""
    similarity: float = 0.0
    """The cosine between the query and the doc's nearest view."""
    overlap: float = 0.0
    """The doc's word score, as a share of what holding each of the query's terms would earn."""
