"""Predicts the team from the intent and, where history shows that they matter, the words."""

from dataclasses import dataclass

import numpy as np

from deskhand.domain.models import Vectors
from deskhand.inference.intent.classifier import Classifier, Floats
from deskhand.inference.intent.probabilities import label_probabilities
from deskhand.inference.intent.tfidf import Indices

_MIN_CONFIDENCE = 0.7


@dataclass(frozen=True)
class TeamModel:
    names: tuple[str, ...]
    shares: Floats
    """For each intent, each team's share of its tickets. All zero where history names no team."""
    classifier: Classifier | None
    blend: Floats

    def predict(
        self, intents: Floats, vector: Vectors, terms: tuple[Indices, Vectors]
    ) -> str | None:
        if not self.shares[intents.argmax()].any():
            return None
        teams = intents @ self.shares
        if self.classifier:
            by_words = label_probabilities(self.classifier.scores(vector, terms), self.blend)
            # The words choose among the teams that have handled each intent.
            within = (self.shares > 0) * by_words
            teams = intents @ (within / np.maximum(within.sum(axis=1, keepdims=True), 1e-300))
        return self.names[teams.argmax()] if teams.max() >= _MIN_CONFIDENCE else None
