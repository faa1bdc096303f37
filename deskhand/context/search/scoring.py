"""Turns a doc's matches into one score, on the scale of a cosine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from deskhand.context.search.hits import Hit
from deskhand.domain.documents import IndexedDocument, View
from deskhand.domain.models import Reranker, Vectors
from deskhand.text.markup.markdown import clip, readable

SHORT_QUESTION = 200

# These carry the title and stand for a whole subject. A bare "Is it free?" fits any product.
_SELF_CONTAINED = ("summary", "row")
# However unlike the opening of a long manual is, one of its chapters must be able to win.
_WIDEST_GAP = 0.2
_TERMS_FOR_HALF_WEIGHT = 8
_NEAR_TIE = 0.03
_MAX_RERANKED = 3


@dataclass(frozen=True)
class Weights:
    topic: float = 0.5
    """The share of the cosine that comes from what the doc as a whole is about."""
    words: float = 0.4
    """For the doc with the best BM25 score on a long query. The others get their proportion."""
    reranker: float = 0.01
    """For each unit of log-odds."""


def nearest(document: IndexedDocument, vector: Vectors) -> tuple[View, float, float]:
    """The view most like the query, its cosine, and the cosine of the doc's topic."""
    cosines: list[float] = (document.vectors @ vector).tolist()
    best = max(cosines)
    topics = (c for c, v in zip(cosines, document.views, strict=True) if v.kind in _SELF_CONTAINED)
    return document.views[cosines.index(best)], best, max([best - _WIDEST_GAP, *topics])


def lexical_weight(term_count: int) -> float:
    """Some wrong doc holds all of a short question's words, while the right one has synonyms."""
    return term_count / (term_count + _TERMS_FOR_HALF_WEIGHT)


def ranked(hits: Sequence[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.document.info.id))


def rerank_near_ties(query: str, hits: list[Hit], reranker: Reranker, weight: float) -> list[Hit]:
    """The reranker costs as much as the encoder for each doc, so it only breaks near-ties.

    Of a long ticket it would read too little to know better than the words do.
    """
    close = [hit for hit in hits[:_MAX_RERANKED] if hits[0].score - hit.score < _NEAR_TIE]
    if len(query) > SHORT_QUESTION or len(close) < 2 or all(hit.is_unrelated for hit in close):
        return hits
    odds = reranker.score([short_pair(query, hit.document, hit.passage) for hit in close]).tolist()
    raised = [
        replace(hit, score=hit.score + weight * (each - min(odds)), views=(*hit.views, "reranker"))
        for hit, each in zip(close, odds, strict=True)
    ]
    return ranked([*raised, *hits[len(close) :]])


def short_pair(query: str, document: IndexedDocument, position: int) -> tuple[str, str]:
    """The start of the question, and the doc from a passage on, in about 130 tokens."""
    passages = document.passages[position : position + 3]
    parts = [document.info.title, *(t for p in passages for t in (*p.headings[-1:], p.text[:1500]))]
    text = readable(" ".join(dict.fromkeys(parts)))
    return clip(readable(query[:1000]), SHORT_QUESTION), clip(text, 400)
