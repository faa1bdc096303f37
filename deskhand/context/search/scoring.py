"""Scores passages by a weighted sum of how they and their docs match a query."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from deskhand.context.search.entries import IndexEntry
from deskhand.context.search.lexical import Matches, Scores
from deskhand.domain.models import Vectors

_Value = TypeVar("_Value")

# However unlike the opening of a long manual is, one of its chapters must be able to win.
_MAX_TOPIC_GAP = 0.2
_TERMS_FOR_HALF_WEIGHT = 8
_LENGTH_RANGE = (50, 800)


class RankingFeatures(NamedTuple, Generic[_Value]):
    """The first five compare with the message alone, and the last three with earlier turns."""

    passage_cosine: _Value
    doc_cosine: _Value
    topic_cosine: _Value
    passage_words: _Value
    doc_words: _Value
    length: _Value
    passage_cosine_in_context: _Value
    history_doc_cosine: _Value
    history_topic_cosine: _Value
    history_doc_words: _Value


WEIGHTS = RankingFeatures(12.4, 1.7, 3.3, 4.8, 2.7, 1.0, 7.2, 5.3, 2.3, 5.2)
"""Fitted by `benchmarks/fit_answers.py`, so that a score is a log-odds."""


class Cosines(NamedTuple):
    """Each has a row for every passage, and a column for every query vector."""

    passage: Vectors
    doc: Vectors
    topic: Vectors


def cosines(entries: Sequence[IndexEntry], queries: Vectors) -> Cosines:
    """For all the docs at once, since every numpy call hands the interpreter to another thread."""
    views = np.concatenate([entry.document.vectors for entry in entries]) @ queries.T
    view_counts = [len(entry.view_passages) for entry in entries]
    passage_counts = [len(entry.passage_lengths) for entry in entries]
    first_views = starts_of(view_counts)
    is_topic = np.concatenate([entry.is_topic_view for entry in entries])
    doc = np.maximum.reduceat(views, first_views)
    topic = np.maximum.reduceat(np.where(is_topic[:, None], views, -1), first_views)
    positions = np.concatenate([entry.view_passages for entry in entries])
    rows = positions + np.repeat(starts_of(passage_counts), view_counts)
    passage = np.zeros((sum(passage_counts), len(queries)), dtype=np.float32)
    np.maximum.at(passage, rows[positions >= 0], views[positions >= 0])
    topic = np.maximum(topic, doc - _MAX_TOPIC_GAP)
    return Cosines(passage, doc.repeat(passage_counts, 0), topic.repeat(passage_counts, 0))


def word_scores(matches: Matches) -> Scores:
    """BM25 as a share of the best score. It counts for more in a longer query.

    Some wrong doc holds all of a short question's words, while the right one has synonyms.
    """
    weight = len(matches.idf) / (len(matches.idf) + _TERMS_FOR_HALF_WEIGHT)
    return matches.scores * (weight / (float(matches.scores.max()) or 1))


def length_scores(entries: Sequence[IndexEntry]) -> Scores:
    """A line or two matches a question easily, and seldom holds its answer."""
    lengths = np.concatenate([entry.passage_lengths for entry in entries])
    return np.asarray(np.log(lengths.clip(*_LENGTH_RANGE) / _LENGTH_RANGE[1]))


def starts_of(sizes: Sequence[int] | NDArray[np.intp]) -> NDArray[np.intp]:
    counts = np.asarray(sizes, dtype=np.intp)
    return np.cumsum(counts) - counts
