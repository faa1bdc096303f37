"""From a text's signals to the probability of each intent, and of none."""

from dataclasses import dataclass

import numpy as np

from deskhand.inference.intent.classifier import (
    MEANING,
    NEAREST,
    NETWORK,
    WORDING,
    ClassifierScores,
    Floats,
    label_probabilities,
)

# A linear SVM scores a text between -1 and 0 when it has seen nothing like it.
_NEUTRAL_WORDING = -0.5


def scope_evidence(signals: ClassifierScores) -> Floats:
    """How like the intents a text is, how unlike off-topic examples and mixtures, then 1."""
    best = signals[..., :-1, :].max(axis=-2, initial=-1).astype(np.float64)
    columns = [
        best[..., NEAREST],
        best[..., MEANING],
        best[..., WORDING] - _NEUTRAL_WORDING,
        -signals[..., -1, MEANING],
        best[..., NETWORK] - np.maximum(signals[..., -1, NETWORK], 0),
        np.ones(best.shape[:-1]),
    ]
    return np.stack(columns, axis=-1)


@dataclass(frozen=True)
class ProbabilityModel:
    blend: Floats
    scope: Floats

    def probabilities(self, signals: ClassifierScores) -> Floats:
        """One for each intent, then one for out of scope."""
        in_scope = (1 + np.tanh(np.vecdot(scope_evidence(signals), self.scope) / 2)) / 2
        probabilities = label_probabilities(signals, self.blend) * in_scope[..., None]
        probabilities[..., -1] += 1 - in_scope
        return np.asarray(np.clip(probabilities, 0, 1))
