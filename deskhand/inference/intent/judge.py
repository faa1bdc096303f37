"""From a text's signals to the probability of each intent, and of none."""

from dataclasses import dataclass

import numpy as np

from deskhand.inference.intent.classifier import (
    MEANING,
    NEAREST,
    Floats,
    Signals,
    label_probabilities,
)


def scope_evidence(signals: Signals) -> Floats:
    """How familiar a text is to the intents. The last label, out of scope, has no say."""
    best = signals[..., :-1, :].max(axis=-2, initial=0).astype(np.float64)
    return np.stack([best[..., NEAREST], best[..., MEANING], np.ones(best.shape[:-1])], axis=-1)


@dataclass(frozen=True)
class Judge:
    blend: Floats
    scope: Floats

    def probabilities(self, signals: Signals) -> Floats:
        """One for each intent, then one for out of scope."""
        in_scope = (1 + np.tanh(np.vecdot(scope_evidence(signals), self.scope) / 2)) / 2
        probabilities = label_probabilities(signals, self.blend) * in_scope[..., None]
        probabilities[..., -1] += 1 - in_scope
        return np.asarray(np.clip(probabilities, 0, 1))
