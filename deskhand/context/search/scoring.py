"""Scores docs, and the passages in each, by weighted sums of how they match a query."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.context.search.layouts import Layouts, starts_of
from deskhand.context.search.lexical import Matches, Scores
from deskhand.domain.documents import VIEW_KINDS
from deskhand.domain.models import Vectors

# However unlike the opening of a long manual is, one of its chapters must be able to win.
_MAX_TOPIC_GAP = 0.2
_TERMS_FOR_HALF_WEIGHT = 8
_LENGTH_RANGE = (50, 800)
# These carry the title and stand for a whole subject. A bare "Is it free?" fits any product.
_IS_TOPIC_VIEW = np.isin(VIEW_KINDS, ["summary", "row"])
_IS_PASSAGE_VIEW = np.isin(VIEW_KINDS, ["passage", "row", "question", "approved"])


Features = Mapping[str, NDArray[np.floating]]


class Weights(NamedTuple):
    """By the name of a feature. They make each sum a log-odds."""

    doc: dict[str, float]
    """For ranking docs. A passage's feature counts here by its highest value in the doc."""
    passage: dict[str, float]
    """For ranking the passages of one doc."""


WEIGHTS = Weights(
    doc={
        "doc_cosine": 3.9,
        "topic_cosine": 5.3,
        "doc_words": 4.4,
        "passage_cosine": 6.7,
        "passage_words": 2.4,
        "passage_cosine_in_context": 7.8,
        "history_doc_cosine": 4.0,
        "history_topic_cosine": 2.1,
        "history_doc_words": 5.2,
    },
    passage={
        "passage_cosine": 11.8,
        "passage_words": 4.1,
        "passage_cosine_in_context": 6.2,
        "length": 1.3,
    },
)
"""Fitted by `benchmarks/fit_answers.py`."""


def weighted_sum(weights: Mapping[str, float], features: Features) -> Scores:
    return np.asarray(sum(weight * features[name] for name, weight in weights.items()), np.float64)


class Cosines(NamedTuple):
    """A query's cosine with each passage, each doc, and each doc's topic."""

    passage: Vectors
    doc: Vectors
    topic: Vectors


def cosines(vectors: Sequence[Vectors], layouts: Layouts, query: Vectors | None) -> Cosines:
    """`vectors` are each doc's. With no query, the result is that for a vector of zeros."""
    if query is None:
        views = np.zeros(len(layouts.view_kinds), dtype=np.float32)
    else:
        # Joining the docs' vectors first would copy megabytes.
        views = np.concatenate([each.dot(query) for each in vectors])
    # Any two questions on one subject are closer than a question and its answer. So the distance
    # from an approved question counts double, and only a near paraphrase of it gains.
    is_approved = layouts.view_kinds == VIEW_KINDS.index("approved")
    views[is_approved] = 2 * views[is_approved] - 1
    first_views = starts_of(layouts.view_counts)
    is_topic, is_passage = _IS_TOPIC_VIEW[layouts.view_kinds], _IS_PASSAGE_VIEW[layouts.view_kinds]
    doc = np.maximum.reduceat(views, first_views)
    topic = np.maximum.reduceat(np.where(is_topic, views, -1), first_views)
    passage = np.zeros(len(layouts.passage_lengths), dtype=np.float32)
    np.maximum.at(passage, layouts.view_passages[is_passage], views[is_passage])
    return Cosines(passage, doc, np.maximum(topic, doc - _MAX_TOPIC_GAP))


def word_scores(matches: Matches) -> Scores:
    """BM25 as a share of the best score. It counts for more in a longer query.

    Some wrong doc holds all of a short question's words, while the right one has synonyms.
    """
    weight = len(matches.idf) / (len(matches.idf) + _TERMS_FOR_HALF_WEIGHT)
    return matches.scores * (weight / (float(matches.scores.max()) or 1))


def length_scores(layouts: Layouts) -> Scores:
    """A line or two matches a question easily, and seldom holds its answer."""
    return np.asarray(np.log(layouts.passage_lengths.clip(*_LENGTH_RANGE) / _LENGTH_RANGE[1]))
