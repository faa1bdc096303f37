"""Turns signals into probabilities, and picks the confidence to trust, on held-out rows.

Each fit starts from a usual value and moves as far as the rows justify, because a few dozen
well-separated examples would otherwise argue for certainty about everything.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from deskhand.inference.intent.classifier import WORDING, ClassifierScores, Floats, label_evidence
from deskhand.inference.intent.tfidf import Indices

NEVER = 1.01
"""A threshold that no confidence reaches."""

_USUAL_BLEND = (2.4, 1.6, 0.3)
_BLEND_SPREAD = (0.6, 0.6, 0.3)
# The scope check is a logistic curve in the columns of `scope_evidence`.
_USUAL_SCOPE = (14.0, 7.0, 0.0, 10.0, 0.3, -8.4)
_SCOPE_SPREAD = (5.0, 3.0, 2.0, 4.0, 0.3, 5.0)
_FEWEST_ROWS = 5
_ONE_MISSED_IN = 200


def fit_blend(signals: ClassifierScores, labels: Indices) -> Floats:
    """The weights of meaning, wording and the network in the softmax over labels."""
    usual, spread = np.array(_USUAL_BLEND), np.array(_BLEND_SPREAD)
    rows = np.arange(len(labels))
    evidence = label_evidence(signals)
    observed = evidence[rows, labels].sum(axis=0)

    def loss(blend: Floats) -> tuple[float, Floats]:
        logs, drift = log_softmax(evidence @ blend, axis=1), (blend - usual) / spread
        gradient = np.tensordot(np.exp(logs), evidence, 2) - observed + drift / spread
        return drift @ drift / 2 - logs[rows, labels].sum(), gradient

    return np.asarray(minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x)


def fit_scope(familiar: Floats, strange: Floats, examples: int) -> Floats:
    """Weights on the scope evidence that tell held-out examples from off-topic texts."""
    usual, spread = np.array(_USUAL_SCOPE), np.array(_SCOPE_SPREAD)
    if not len(familiar) or not len(strange):
        return usual
    evidence = np.concatenate([familiar, -strange])
    counts = np.array([len(familiar), len(strange)])
    # The fewer the examples, the more of real traffic is about something that they never mention.
    strange_share = np.clip(120 / examples, 0.02, 0.35)
    shares = np.array([1 - strange_share, strange_share])
    weights = np.repeat(shares / counts, counts) * (counts / shares).min()

    def loss(scope: Floats) -> tuple[float, Floats]:
        margins, drift = evidence @ scope, (scope - usual) / spread
        gradient = drift / spread - (weights * expit(-margins)) @ evidence
        return drift @ drift / 2 + weights @ np.logaddexp(0, -margins), gradient

    bounds = [(0, None)] * (len(usual) - 1) + [(None, None)]
    return np.asarray(minimize(loss, usual, jac=True, bounds=bounds).x)


def least_wording(
    signals: ClassifierScores, probabilities: Floats, threshold: float
) -> float | None:
    """The wording score that all but a few of the confident, in-scope rows reach."""
    confident = probabilities[:, :-1].max(axis=1, initial=0) >= threshold
    if confident.sum() < _ONE_MISSED_IN:
        return None
    return float(np.quantile(signals[confident, :-1, WORDING].max(axis=1), 1 / _ONE_MISSED_IN))


def pick_threshold(confidences: Floats, right: NDArray[np.bool_], target: float) -> float:
    """The lowest confidence from which the rows both were, and claimed to be, precise enough.

    The claim matters when rows are few: thirty right answers in a row do not prove 98%.
    """
    order = np.argsort(-confidences, kind="stable")
    ranked, taken = confidences[order], np.arange(1, len(order) + 1)
    precise = np.minimum(np.cumsum(right[order]), np.cumsum(ranked)) >= target * taken
    last_of_its_value = np.diff(ranked, append=-1) < 0
    usable = precise & last_of_its_value & (taken >= _FEWEST_ROWS)
    # However good the average, no one answer may carry ten times the permitted risk.
    lowest = max(0.5, round(1 - 10 * (1 - target), 6))
    return max(float(ranked[usable][-1]), lowest) if usable.any() else NEVER
