"""Hybrid search over the passages of one tenant's docs, in memory."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.context.answers.code_mentions import explanation
from deskhand.context.search.dense import SignIndex
from deskhand.context.search.entries import IndexEntry, entry_for
from deskhand.context.search.hits import Hit, PassageScore, ranked
from deskhand.context.search.lexical import Bm25Index, Flags, Scores
from deskhand.context.search.links import LinkTargets
from deskhand.context.search.query import Query
from deskhand.context.search.scoring import (
    WEIGHTS,
    Features,
    Weights,
    cosines,
    length_scores,
    starts_of,
    weighted_sum,
    word_scores,
)
from deskhand.context.search.spelling import correct_typos
from deskhand.context.search.terms import identifiers, stem_each, stems, terms
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.models import Encoder

_CANDIDATES = 50
_PASSAGES_PER_HIT = 5
_MAX_MENTIONS = 10
_BOOST = 0.6
_REPORTED = ("passage_cosine", "passage_cosine_in_context", "coverage")


class Candidates(NamedTuple):
    """The docs worth scoring, with their features and those of their passages, in order."""

    documents: list[IndexedDocument]
    doc_features: Features
    passage_features: Features


class DocIndex:
    """Never changes once built, so threads may share it."""

    def __init__(
        self,
        documents: Sequence[IndexedDocument],
        encoder: Encoder,
        previous: "DocIndex | None" = None,
        weights: Weights = WEIGHTS,
    ) -> None:
        self.documents = documents
        self._encoder, self._weights = encoder, weights
        earlier = {each.document.info.id: each for each in previous._entries} if previous else {}
        searchable = [bool(each.passages and each.views) for each in documents]
        self._searchable = np.array(searchable, dtype=np.bool_)
        entries = [
            entry_for(documents[at], earlier.get(documents[at].info.id))
            for at in np.flatnonzero(self._searchable).tolist()
        ]
        self._entries: list[IndexEntry] = entries
        self._passage_counts = np.array([len(e.passage_terms) for e in entries], dtype=np.intp)
        self._segment_counts = np.array([len(e.segment_terms) for e in entries], dtype=np.intp)
        self._first_segments = starts_of(self._segment_counts)
        self._passages = Bm25Index([counts for e in entries for counts in e.passage_terms])
        self._segments = Bm25Index([counts for e in entries for counts in e.segment_terms])
        self._signs = SignIndex([each.signs for each in entries])
        self._links = LinkTargets([each.document.info for each in entries])

    def search(
        self,
        query: Query,
        allowed: Flags,
        limit: int = 10,
        boosts: Mapping[str, float] | None = None,
    ) -> list[Hit]:
        """One hit a doc, best first. It is as if the docs that are not allowed did not exist."""
        candidates = self.candidates(query, allowed)
        if candidates is None:
            return []
        documents, doc_features, passage_features = candidates
        boost = [_BOOST * (boosts or {}).get(each.info.id, 0.0) for each in documents]
        scores = (weighted_sum(self._weights.doc, doc_features) + boost).tolist()
        order = sorted(range(len(documents)), key=lambda at: (-scores[at], documents[at].info.id))
        reported = (passage_features[name] for name in _REPORTED)
        table = np.stack([weighted_sum(self._weights.passage, passage_features), *reported], axis=1)
        starts = starts_of([len(each.passages) for each in documents])
        return [_hit(documents[at], scores[at], table[starts[at] :]) for at in order[:limit]]

    def candidates(self, query: Query, allowed: Flags) -> Candidates | None:
        """The docs that are nearest by meaning or by words, to the message or to its history."""
        permitted = self._permitted(allowed)
        if not permitted.any() or not query.text.strip():
            return None
        texts = [query.text, *([query.with_recent_turns, query.history] if query.earlier else [])]
        vectors = self._encoder.encode_queries(texts)
        if not query.earlier:
            vectors = np.stack([vectors[0], vectors[0], np.zeros_like(vectors[0])])
        words = [self._doc_words(terms(text), permitted) for text in (query.text, query.history)]
        near = [_best(self._signs.agreement(each), permitted) for each in vectors[: len(texts)]]
        chosen = np.zeros(len(permitted), dtype=np.bool_)
        chosen[np.concatenate([*near, *(_best(each, each > 0) for each in words)])] = True
        entries = [self._entries[at] for at in np.flatnonzero(chosen).tolist()]
        rows, starts = chosen.repeat(self._passage_counts), starts_of(self._passage_counts[chosen])
        matches = self._passages.match(terms(query.text), permitted.repeat(self._passage_counts))
        passage, doc, topic = cosines(entries, vectors)
        of_passages: Features = {
            "passage_cosine": passage[:, 0],
            "passage_cosine_in_context": passage[:, 1],
            "passage_words": word_scores(matches)[rows],
            "coverage": matches.scores[rows] / (sum(matches.idf.values()) or 1),
            "length": length_scores(entries),
        }
        of_docs: Features = {
            "doc_cosine": doc[:, 0],
            "topic_cosine": topic[:, 0],
            "doc_words": words[0][chosen],
            "history_doc_cosine": doc[:, 2],
            "history_topic_cosine": topic[:, 2],
            "history_doc_words": words[1][chosen],
            **{name: np.maximum.reduceat(each, starts) for name, each in of_passages.items()},
        }
        return Candidates([each.document for each in entries], of_docs, of_passages)

    def corrected(self, text: str, allowed: Flags) -> str:
        """The text without its typos, going by the words of the allowed docs."""
        segments = self._permitted(allowed).repeat(self._segment_counts)
        return correct_typos(text, lambda words: self._segments.count(stem_each(words), segments))

    def mentioning(self, identifier: str, allowed: Flags) -> list[Hit]:
        """The docs that hold exactly this code, with those that explain it first."""
        permitted, wanted = self._permitted(allowed), identifiers(identifier) or stems(identifier)
        if not permitted.any():
            return []
        words = self._doc_words(wanted, permitted)
        likely = _best(words, words > 0).tolist()
        found = (explanation(self._entries[at].document, identifier) for at in likely)
        return ranked([hit for hit in found if hit])[:_MAX_MENTIONS]

    def linked(self, hit: Hit, allowed: Flags) -> list[Hit]:
        """The permitted docs that the hit's passage links to, in the order of the links."""
        permitted, source = self._permitted(allowed), hit.document.info
        targets: list[int] = []
        for link in hit.document.passages[hit.passage].links:
            readings = self._links.readings(source, link)
            visible = ([at for at in reading if permitted[at]] for reading in readings)
            targets.extend(next(filter(None, visible), []))
        documents = (self._entries[at].document for at in dict.fromkeys(targets))
        return [Hit(each, (PassageScore(0, 0.0),)) for each in documents if each.info != source]

    def _doc_words(self, wanted: Sequence[str], permitted: Flags) -> Scores:
        matches = self._segments.match(wanted, permitted.repeat(self._segment_counts))
        return np.maximum.reduceat(word_scores(matches), self._first_segments)

    def _permitted(self, allowed: Flags) -> Flags:
        if len(allowed) != len(self.documents):
            raise ValueError(f"{len(allowed)} permission flags for {len(self.documents)} docs")
        return np.asarray(allowed, dtype=np.bool_)[self._searchable]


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
