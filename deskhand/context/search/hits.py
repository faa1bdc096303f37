"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from deskhand.domain.documents import IndexedDocument

# Unrelated texts have a cosine near 0, and a question and its answer mostly 0.4 or more.
_RELATED_SIMILARITY, _RELATED_COVERAGE = 0.25, 0.5


class PassageScore(NamedTuple):
    position: int
    score: float
    """Log-odds against the other passages of the same search."""
    similarity: float = 0.0
    """Its cosine with the message alone."""
    similarity_in_context: float = 0.0
    """Its cosine with the message and the turns just before."""
    coverage: float = 0.0
    """Its BM25 score, as a share of what holding each of the message's terms would earn."""


@dataclass(frozen=True)
class Hit:
    document: IndexedDocument
    passages: tuple[PassageScore, ...]
    """The doc's best few, best first."""

    @property
    def passage(self) -> int:
        return self.passages[0].position

    @property
    def score(self) -> float:
        return self.passages[0].score

    @property
    def is_related(self) -> bool:
        """Whether meaning or words tie it to the query at all."""
        best = self.passages[0]
        similarity = max(best.similarity, best.similarity_in_context)
        return similarity >= _RELATED_SIMILARITY or best.coverage >= _RELATED_COVERAGE

    def with_score(self, score: float) -> "Hit":
        return Hit(self.document, (self.passages[0]._replace(score=score),))


def id_of(hit: Hit) -> str:
    return hit.document.info.id


def text_of(hit: Hit) -> str:
    return hit.document.passages[hit.passage].text


def passage_hits(hits: Iterable[Hit]) -> list[Hit]:
    """A hit for each passage of these hits, best first."""
    return ranked([Hit(hit.document, (each,)) for hit in hits for each in hit.passages])


def ranked(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, id_of(hit)))
