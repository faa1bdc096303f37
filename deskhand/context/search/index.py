"""Hybrid search over one tenant's docs, in memory."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from deskhand.context.answers.code_mentions import explanation
from deskhand.context.search.dense import SignIndex
from deskhand.context.search.entries import IndexEntry, entry_for
from deskhand.context.search.hits import Hit
from deskhand.context.search.lexical import Bm25Index, Flags, Scores
from deskhand.context.search.links import LinkTargets
from deskhand.context.search.scoring import (
    Weights,
    lexical_weight,
    nearest,
    ranked,
    rerank_near_ties,
)
from deskhand.context.search.terms import identifiers, stems, terms
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.models import Encoder, Reranker

_CANDIDATES = 50
_MAX_MENTIONS = 10
_BOOST = 0.03


class DocIndex:
    """Never changes once built, so threads may share it."""

    def __init__(
        self,
        documents: Sequence[IndexedDocument],
        encoder: Encoder,
        reranker: Reranker | None,
        previous: "DocIndex | None" = None,
        weights: Weights | None = None,
    ) -> None:
        self.documents = documents
        self._encoder, self._reranker = encoder, reranker
        self._weights = weights or Weights()
        earlier = {each.document.info.id: each for each in previous._entries} if previous else {}
        searchable = [bool(each.passages and each.views) for each in documents]
        self._searchable = np.array(searchable, dtype=np.bool_)
        self._entries: list[IndexEntry] = [
            entry_for(documents[at], earlier.get(documents[at].info.id))
            for at in np.flatnonzero(self._searchable).tolist()
        ]
        self._sizes = np.array([len(each.segments) for each in self._entries], dtype=np.intp)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._words = Bm25Index([part for each in self._entries for part in each.segments])
        self._signs = SignIndex([each.signs for each in self._entries])
        self._links = LinkTargets([each.document.info for each in self._entries])

    def search(
        self,
        query: str,
        allowed: NDArray[np.bool_],
        limit: int = 10,
        boosts: Mapping[str, float] | None = None,
    ) -> list[Hit]:
        """One hit a doc, best first. It is as if the docs that are not allowed did not exist."""
        permitted = self._permitted(allowed)
        if not permitted.any() or not query.strip():
            return []
        vector = self._encoder.encode_queries([query])[0]
        matches = self._words.match(terms(query), np.repeat(permitted, self._sizes))
        words = np.maximum.reduceat(matches.scores, self._starts)
        count = max(limit, _CANDIDATES)
        near = _best(self._signs.agreement(vector), permitted, count)
        weights, most, possible = self._weights, float(words.max()), sum(matches.idf.values())
        hits = []
        for at in np.union1d(near, _best(words, words > 0, count)).tolist():
            document, matched = self._entries[at].document, float(words[at])
            view, similarity, topic = nearest(document, vector)
            score = similarity + weights.topic * (topic - similarity)
            score += _BOOST * (boosts or {}).get(document.info.id, 0.0)
            hit = Hit(document, view.passage, score, (view.kind,), similarity)
            if matched:
                score += weights.words * lexical_weight(len(matches.idf)) * matched / most
                kinds = (view.kind, "words")
                hit = Hit(document, view.passage, score, kinds, similarity, matched / possible)
            hits.append(hit)
        hits = ranked(hits)
        if self._reranker and weights.reranker:
            hits = rerank_near_ties(query, hits, self._reranker, weights.reranker)
        return hits[:limit]

    def mentioning(self, identifier: str, allowed: NDArray[np.bool_]) -> list[Hit]:
        """The docs that hold exactly this code, with those that explain it first."""
        segments = np.repeat(self._permitted(allowed), self._sizes)
        wanted = identifiers(identifier) or stems(identifier)
        if not wanted or not segments.any():
            return []
        matches = self._words.match(wanted, segments)
        words = np.maximum.reduceat(matches.scores, self._starts)
        likely = _best(words, words > 0, _CANDIDATES).tolist()
        found = (explanation(self._entries[at].document, identifier) for at in likely)
        return ranked([hit for hit in found if hit])[:_MAX_MENTIONS]

    def linked(self, hit: Hit, allowed: NDArray[np.bool_]) -> list[Hit]:
        """The permitted docs that the hit's passage links to, in the order of the links."""
        permitted, source = self._permitted(allowed), hit.document.info
        targets: list[int] = []
        for link in hit.document.passages[hit.passage].links:
            readings = self._links.readings(source, link)
            open_to_us = ([at for at in reading if permitted[at]] for reading in readings)
            targets.extend(next(filter(None, open_to_us), []))
        documents = (self._entries[at].document for at in dict.fromkeys(targets))
        return [Hit(each, 0, 0.0, ("link",)) for each in documents if each.info.id != source.id]

    def _permitted(self, allowed: Flags) -> Flags:
        if len(allowed) != len(self.documents):
            raise ValueError(f"{len(allowed)} permission flags for {len(self.documents)} docs")
        return np.asarray(allowed, dtype=np.bool_)[self._searchable]


def _best(scores: Scores | NDArray[np.uint16], among: Flags, count: int) -> NDArray[np.intp]:
    """The positions of the highest scores. Of equal ones, the earliest are taken."""
    positions = np.flatnonzero(among)
    if len(positions) <= count:
        return positions
    values = scores[positions]
    lowest = np.partition(values, -count)[-count]
    return np.concatenate([positions[values > lowest], positions[values == lowest]])[:count]
