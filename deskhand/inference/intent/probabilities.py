"""From a text's scores to the probability of each intent, and of none."""

from dataclasses import dataclass

import numpy as np

from deskhand.inference.intent.classifier import (
    MEANING,
    NEAREST,
    NETWORK,
    WORDING,
    ClassifierScores,
    Floats,
)

# A linear SVM scores a text between -1 and 0 when it has seen nothing like it.
_NEUTRAL_WORDING = -0.5
_SMOOTHING = 0.05


def label_logits(scores: ClassifierScores) -> Floats:
    """The three logits to blend. Meaning estimates a probability, but strays below zero."""
    meaning = scores[..., MEANING].astype(np.float64)
    positive = (meaning + np.hypot(meaning, _SMOOTHING)) / 2
    return np.stack([np.log(positive), scores[..., WORDING], scores[..., NETWORK]], axis=-1)


def label_probabilities(scores: ClassifierScores, blend: Floats) -> Floats:
    logits = np.vecdot(label_logits(scores), blend)
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def scope_features(scores: ClassifierScores) -> Floats:
    """Similarity to the intents, distance from off-topic examples and mixtures, and a bias."""
    best = scores[..., :-1, :].max(axis=-2, initial=-1).astype(np.float64)
    columns = [
        best[..., NEAREST],
        best[..., MEANING],
        best[..., WORDING] - _NEUTRAL_WORDING,
        -scores[..., -1, MEANING],
        best[..., NETWORK] - np.maximum(scores[..., -1, NETWORK], 0),
        np.ones(best.shape[:-1]),
    ]
    return np.stack(columns, axis=-1)


@dataclass(frozen=True)
class ProbabilityModel:
    blend: Floats
    scope: Floats

    def probabilities(self, scores: ClassifierScores) -> Floats:
        """One for each intent, then one for out of scope."""
        in_scope = (1 + np.tanh(np.vecdot(scope_features(scores), self.scope) / 2)) / 2
        probabilities = label_probabilities(scores, self.blend) * in_scope[..., None]
        probabilities[..., -1] += 1 - in_scope
        return np.asarray(np.clip(probabilities, 0, 1))
