"""Scores a text against each label by meaning and by wording, whose errors differ."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors
from deskhand.inference.intent.tfidf import Indices

SIGNAL_COUNT = 4
MEANING, NEAREST, WORDING, NETWORK = range(SIGNAL_COUNT)
_SHARPNESS = 2.0
_SMOOTHING = 0.05

Floats = NDArray[np.float64]
ClassifierScores = NDArray[np.float32]
"""The last two axes are the label, then MEANING, NEAREST, WORDING and NETWORK."""


def kernel(cosines: Vectors) -> Vectors:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)), dtype=np.float32)


def label_evidence(signals: ClassifierScores) -> Floats:
    """The three logits to blend. Meaning estimates a probability, but strays below zero."""
    meaning = signals[..., MEANING].astype(np.float64)
    positive = (meaning + np.hypot(meaning, _SMOOTHING)) / 2
    return np.stack([np.log(positive), signals[..., WORDING], signals[..., NETWORK]], axis=-1)


def label_probabilities(signals: ClassifierScores, blend: Floats) -> Floats:
    return _softmax(np.vecdot(label_evidence(signals), blend))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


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

    def signals(self, vector: Vectors, terms: tuple[Indices, Vectors]) -> ClassifierScores:
        """One text at a time: a matrix product rounds differently for each size of batch."""
        cosines = np.vecdot(self.landmarks, vector)
        signals = np.zeros((len(self.term_bias), SIGNAL_COUNT), dtype=np.float32)
        signals[:, MEANING] = np.vecdot(self.landmark_weights, kernel(cosines))
        np.maximum.at(signals[:, NEAREST], self.landmark_labels, cosines)
        signals[:, WORDING] = self.wording(terms)
        signals[:, NETWORK] = self.network.scores(vector)
        return signals

    def wording(self, terms: tuple[Indices, Vectors]) -> Vectors:
        positions, weights = terms
        rows = self.term_weights[positions].astype(np.float32)
        return np.asarray(np.einsum("t,tl->l", weights, rows) + self.term_bias)
