"""Hybrid search over the passages of one tenant's docs.

Candidates are picked in memory. Only they are read from the source, and only the hits are parsed.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.context.answers.code_mentions import explanation
from deskhand.context.search.hits import Hit, PassageScore, ranked
from deskhand.context.search.layouts import Layouts, starts_of
from deskhand.context.search.lexical import Flags, Scores
from deskhand.context.search.links import names_meant
from deskhand.context.search.query import Query
from deskhand.context.search.scoring import (
    WEIGHTS,
    Features,
    Weights,
    cosines,
    length_scores,
    weighted_sum,
    word_scores,
)
from deskhand.context.search.shards import Shards
from deskhand.context.search.sources import DocsInMemory, DocSource
from deskhand.context.search.spelling import correct_typos
from deskhand.context.search.terms import identifiers, stem_each, stems, terms
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.models import Encoder, Vectors

_CANDIDATES = 50
_PASSAGES_PER_HIT = 5
_MAX_MENTIONS = 10
_BOOST = 0.6
_REPORTED = ("passage_cosine", "passage_cosine_in_context", "coverage")


class Candidates(NamedTuple):
    """The docs worth scoring, with their features and those of their passages, in order."""

    ids: list[str]
    first_passages: NDArray[np.intp]
    """Where each doc's passages start in `passage_features`."""
    doc_features: Features
    passage_features: Features


class _Shortlist(NamedTuple):
    """The docs that a search has picked from what is in memory, and what it picked them by."""

    query: Query
    permitted: Flags
    query_vectors: Vectors
    doc_words: list[Scores]
    """For the message, and for its history."""
    positions: list[int]


class DocIndex:
    """Never changes once built, so threads may share it. `allowed` flags each of `docs`."""

    def __init__(
        self,
        documents: DocSource | Sequence[IndexedDocument],
        encoder: Encoder,
        previous: "DocIndex | None" = None,
        weights: Weights = WEIGHTS,
    ) -> None:
        """It shares with `previous` the shards of the docs that have not changed."""
        self._source = documents if isinstance(documents, DocSource) else DocsInMemory(documents)
        self._encoder, self._weights = encoder, weights
        self._shards: Shards = Shards(self._source, previous._shards if previous else None)
        self.docs, self.nbytes = self._shards.docs, self._shards.nbytes
        self._first_segments = starts_of(self._shards.segments.segment_counts)
        self._first_passages = starts_of(self._shards.passages.segment_counts)

    @property
    def documents(self) -> list[IndexedDocument]:
        """Reads every doc in full, which only an evaluation should need."""
        return list(self.read([each.id for each in self.docs]).values())

    def read(self, ids: Sequence[str]) -> dict[str, IndexedDocument]:
        """Those of these docs that there are, whoever may see them."""
        return self._source.documents([id for id in ids if id in self._source.stamps])

    def search(
        self,
        query: Query,
        allowed: Flags,
        limit: int = 10,
        boosts: Mapping[str, float] | None = None,
    ) -> list[Hit]:
        """One hit a doc, best first. It is as if the docs that are not allowed did not exist."""
        return self.search_together([(query, allowed, limit)], boosts)[0]

    def search_together(
        self, searches: Sequence[tuple[Query, Flags, int]], boosts: Mapping[str, float] | None
    ) -> list[list[Hit]]:
        """Each gets the hits that it would get alone, but the source is read once for all."""
        found = self._candidates([(query, allowed) for query, allowed, _ in searches])
        rankings = [
            self._ranking(candidates, limit, boosts or {}) if candidates else []
            for candidates, (_, _, limit) in zip(found, searches, strict=True)
        ]
        documents = self._source.documents(list({id for each in rankings for id, _, _ in each}))
        return [
            [_hit(documents[id], score, table) for id, score, table in each if id in documents]
            for each in rankings
        ]

    def candidates(self, query: Query, allowed: Flags) -> Candidates | None:
        """The docs that are nearest by meaning or by words, to the message or to its history."""
        return self._candidates([(query, allowed)])[0]

    def nearest(self, vector: Vectors, allowed: Flags) -> list[Vectors]:
        """The vectors of each doc that may have a view near this one, in no useful order."""
        permitted = self._permitted(allowed)
        if not permitted.any():
            return []
        positions = _best(self._shards.agreement(vector), permitted).tolist()
        return list(self._vectors_at(positions, len(vector)).values())

    def corrected(self, text: str, allowed: Flags) -> str:
        """The text without its typos, going by the words of the allowed docs."""
        segments = self._shards.segments
        flags = self._shards.segment_flags(segments, self._permitted(allowed))
        return correct_typos(text, lambda words: segments.count(stem_each(words), flags))

    def mentioning(self, identifier: str, allowed: Flags) -> list[Hit]:
        """The docs that hold exactly this code, with those that explain it first."""
        permitted, wanted = self._permitted(allowed), identifiers(identifier) or stems(identifier)
        if not permitted.any():
            return []
        words = self._doc_words(wanted, permitted)
        likely = self._read_at(_best(words, words > 0).tolist())
        found = (explanation(each, identifier) for each in likely)
        return ranked([hit for hit in found if hit])[:_MAX_MENTIONS]

    def linked(self, hit: Hit, allowed: Flags) -> list[Hit]:
        """The permitted docs that the hit's passage links to, in the order of the links."""
        permitted, source = self._permitted(allowed), hit.document.info
        if not permitted.any():
            return []
        names, slots = self._shards.names, self._shards.slots
        flags = self._shards.segment_flags(names, permitted)
        targets: list[int] = []
        for link in hit.document.passages[hit.passage].links:
            readings = (names.holding(each, flags)[slots] for each in names_meant(source, link))
            visible = (np.flatnonzero(each & permitted).tolist() for each in readings)
            targets.extend(next(filter(None, visible), []))
        documents = self._read_at(targets)
        return [Hit(each, (PassageScore(0, 0.0),)) for each in documents if each.info != source]

    def _candidates(self, searches: Sequence[tuple[Query, Flags]]) -> list[Candidates | None]:
        """The vectors of all their shortlisted docs are read at once."""
        shortlists = self._shortlists(searches)
        if not (found := [each for each in shortlists if each]):
            return [None] * len(searches)
        positions = sorted({at for each in found for at in each.positions})
        doc_vectors = self._vectors_at(positions, dimensions=found[0].query_vectors.shape[1])
        return [self._with_features(each, doc_vectors) if each else None for each in shortlists]

    def _shortlists(self, searches: Sequence[tuple[Query, Flags]]) -> list[_Shortlist | None]:
        """Their queries are encoded at once. None for one with no words, or no permitted docs."""
        permitted = [self._permitted(allowed) for _, allowed in searches]
        texts = [
            _texts_of(query) if flags.any() and query.text.strip() else []
            for (query, _), flags in zip(searches, permitted, strict=True)
        ]
        if not any(texts):
            return [None] * len(searches)
        encoded = self._encoder.encode_queries([text for each in texts for text in each])
        by_search = np.split(encoded, starts_of(list(map(len, texts)))[1:])
        return [
            self._shortlist(query, flags, vectors) if len(vectors) else None
            for (query, _), flags, vectors in zip(searches, permitted, by_search, strict=True)
        ]

    def _shortlist(self, query: Query, permitted: Flags, vectors: Vectors) -> _Shortlist:
        words = [self._doc_words(terms(text), permitted) for text in (query.text, query.history)]
        near = [_best(self._shards.agreement(each), permitted) for each in vectors]
        chosen = np.zeros(len(permitted), dtype=np.bool_)
        chosen[np.concatenate([*near, *(_best(each, each > 0) for each in words)])] = True
        return _Shortlist(query, permitted, vectors, words, np.flatnonzero(chosen).tolist())

    def _with_features(
        self, shortlist: _Shortlist, doc_vectors: Mapping[int, Vectors]
    ) -> Candidates | None:
        query, permitted, vectors, words, chosen = shortlist
        if not (found := {at: doc_vectors[at] for at in chosen if at in doc_vectors}):
            return None
        positions, docs = np.array(list(found)), [self.docs[at] for at in found]
        layouts, passages = Layouts([each.layout for each in docs]), self._shards.passages
        counts, starts = layouts.passage_counts, starts_of(layouts.passage_counts)
        first_rows = self._first_passages[self._shards.slots[positions]]
        rows = np.repeat(first_rows - starts, counts) + np.arange(counts.sum())
        matches = passages.match(terms(query.text), self._shards.segment_flags(passages, permitted))
        cosines_with = partial(cosines, list(found.values()), layouts)
        now, *earlier = map(cosines_with, vectors)
        in_context, history = earlier or (now, cosines_with(None))
        of_passages: Features = {
            "passage_cosine": now.passage,
            "passage_cosine_in_context": in_context.passage,
            "passage_words": word_scores(matches)[rows],
            "coverage": matches.scores[rows] / (sum(matches.idf.values()) or 1),
            "length": length_scores(layouts),
        }
        of_docs: Features = {
            "doc_cosine": now.doc,
            "topic_cosine": now.topic,
            "doc_words": words[0][positions],
            "history_doc_cosine": history.doc,
            "history_topic_cosine": history.topic,
            "history_doc_words": words[1][positions],
            **{name: np.maximum.reduceat(each, starts) for name, each in of_passages.items()},
        }
        return Candidates([each.id for each in docs], starts, of_docs, of_passages)

    def _ranking(
        self, candidates: Candidates, limit: int, boosts: Mapping[str, float]
    ) -> list[tuple[str, float, Scores]]:
        """Best first: each doc's id and score, and the table that `_hit` takes."""
        ids, starts, doc_features, passage_features = candidates
        boost = [_BOOST * boosts.get(id, 0.0) for id in ids]
        scores = (weighted_sum(self._weights.doc, doc_features) + boost).tolist()
        order = sorted(range(len(ids)), key=lambda at: (-scores[at], ids[at]))
        reported = (passage_features[name] for name in _REPORTED)
        table = np.stack([weighted_sum(self._weights.passage, passage_features), *reported], axis=1)
        return [(ids[at], scores[at], table[starts[at] :]) for at in order[:limit]]

    def _vectors_at(self, positions: Sequence[int], dimensions: int) -> dict[int, Vectors]:
        """In the order given, without the docs that have been erased since the index was built."""
        ids = {at: self.docs[at].id for at in positions}
        found = self._source.vectors(list(ids.values()), dimensions)
        return {at: found[id] for at, id in ids.items() if id in found}

    def _read_at(self, positions: Sequence[int]) -> list[IndexedDocument]:
        return list(self._source.documents([self.docs[at].id for at in positions]).values())

    def _doc_words(self, wanted: Sequence[str], permitted: Flags) -> Scores:
        if not wanted:
            return np.zeros(len(permitted))
        segments = self._shards.segments
        matches = segments.match(wanted, self._shards.segment_flags(segments, permitted))
        by_slot = np.maximum.reduceat(word_scores(matches), self._first_segments)
        return np.where(permitted, by_slot[self._shards.slots], 0)

    def _permitted(self, allowed: Flags) -> Flags:
        if len(allowed) != len(self.docs):
            raise ValueError(f"{len(allowed)} permission flags for {len(self.docs)} docs")
        return np.asarray(allowed, dtype=np.bool_) & self._shards.searchable


def _texts_of(query: Query) -> list[str]:
    """What is encoded: the message, and any earlier turns with it and without it."""
    return [query.text, *([query.with_recent_turns, query.history] if query.earlier else [])]


def _hit(document: IndexedDocument, score: float, table: Scores) -> Hit:
    """The table starts with a row for each passage, which has the values of a `PassageScore`.

    The best passage gets the doc's score, and the others as much less as they are behind it.
    """
    best = np.argsort(-table[: len(document.passages), 0], kind="stable")[:_PASSAGES_PER_HIT]
    rows = table[best]
    rows[:, 0] += score - rows[0, 0]
    scored = zip(best.tolist(), rows.tolist(), strict=True)
    return Hit(document, tuple(PassageScore(position, *row) for position, row in scored))


def _best(scores: Scores | NDArray[np.uint16], among: Flags) -> NDArray[np.intp]:
    """The positions of the highest scores. Of equal ones, the earliest are taken."""
    positions = np.flatnonzero(among)
    if len(positions) <= _CANDIDATES:
        return positions
    values = scores[positions]
    lowest = np.partition(values, -_CANDIDATES)[-_CANDIDATES]
    return np.concatenate([positions[values > lowest], positions[values == lowest]])[:_CANDIDATES]
