"""Scores a text against each label by meaning and by wording, whose errors differ."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors
from deskhand.inference.intent.tfidf import Indices

SCORE_COUNT = 4
MEANING, NEAREST, WORDING, NETWORK = range(SCORE_COUNT)
_SHARPNESS = 2.0

Floats = NDArray[np.float64]
ClassifierScores = NDArray[np.float32]
"""The last two axes are the label, then MEANING, NEAREST, WORDING and NETWORK."""


def kernel(cosines: Vectors) -> Vectors:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)), dtype=np.float32)


@dataclass(frozen=True)
class Network:
    hidden_weights: Vectors
    """One row a hidden unit. A model of few examples has none."""
    hidden_bias: Vectors
    label_weights: Vectors
    label_bias: Vectors

    def scores(self, vector: Vectors) -> Vectors:
        """Each label's log-odds against the text being a mixture of labels."""
        hidden = np.maximum(np.vecdot(self.hidden_weights, vector) + self.hidden_bias, 0)
        return np.asarray(np.vecdot(self.label_weights, hidden) + self.label_bias)


@dataclass(frozen=True)
class Classifier:
    landmarks: Vectors
    """The examples' vectors, or the centres of clusters of them, sorted by label."""
    landmark_labels: NDArray[np.int32]
    landmark_weights: Vectors
    """One row a label."""
    term_weights: NDArray[np.float16]
    """One row a term."""
    term_bias: Vectors
    network: Network

    def scores(self, vector: Vectors, terms: tuple[Indices, Vectors]) -> ClassifierScores:
        """One text at a time: a matrix product rounds differently for each size of batch."""
        cosines = np.vecdot(self.landmarks, vector)
        scores = np.zeros((len(self.term_bias), SCORE_COUNT), dtype=np.float32)
        scores[:, MEANING] = np.vecdot(self.landmark_weights, kernel(cosines))
        np.maximum.at(scores[:, NEAREST], self.landmark_labels, cosines)
        scores[:, WORDING] = self.wording(terms)
        scores[:, NETWORK] = self.network.scores(vector)
        return scores

    def wording(self, terms: tuple[Indices, Vectors]) -> Vectors:
        positions, weights = terms
        rows = self.term_weights[positions].astype(np.float32)
        return np.asarray(np.einsum("t,tl->l", weights, rows) + self.term_bias)
