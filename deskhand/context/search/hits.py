"""What a search returns."""

from dataclasses import dataclass

from deskhand.domain.documents import IndexedDocument

# A question and its answer have a cosine of 0.4 or more, unless exact words tie them together.
_NEAR, _SHARES_WORDS = 0.4, 0.5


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

    @property
    def is_unrelated(self) -> bool:
        """Neither meaning nor words tie it to the query, so it is not worth a model's time."""
        return self.similarity < _NEAR and self.overlap < _SHARES_WORDS


def id_of(hit: Hit) -> str:
    return hit.document.info.id


def text_of(hit: Hit) -> str:
    return hit.document.passages[hit.passage].text
