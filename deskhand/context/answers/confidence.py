"""The probability that the best passage comes from a doc that answers the message.

It is the product of two logistic models: that some doc answers at all, and that this is the one.
In a single model, a doc that stands out in a small library would make up for not answering.
"""

from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import expit, logit

ANSWER_THRESHOLD = 0.7


class AnswerSignals(NamedTuple):
    lead: float
    """The doc's log-odds against all the other docs together."""
    relevance: float
    """The reranker's log-odds for the message alone. If skipped, it is a draft's estimate or 0."""
    follow_up_relevance: float
    """The same for a follow-up, and 0 for an opening message."""
    similarity_in_context: float
    """The passage's cosine with the message and the turns just before."""
    log_terms: float
    """The logarithm of the number of terms in the message."""


@dataclass(frozen=True)
class LogisticModel:
    intercept: float
    weights: dict[str, float]
    """By the name of a signal."""

    def probability(self, signals: AnswerSignals) -> float:
        terms = (weight * getattr(signals, name) for name, weight in self.weights.items())
        return float(expit(self.intercept + sum(terms)))


@dataclass(frozen=True)
class AnswerModel:
    answerable: LogisticModel
    right_doc: LogisticModel
    slope: float = 1.0
    shift: float = 0.0
    """With `slope`, a tenant's own calibration of the log-odds."""

    def confidence(self, signals: AnswerSignals) -> float:
        both = self.answerable.probability(signals) * self.right_doc.probability(signals)
        return float(expit(self.slope * logit(both) + self.shift))


class RelevanceEstimate(NamedTuple):
    """Predicts the reranker's log-odds for a long opening message from the passage's cosine."""

    intercept: float
    slope: float
    margin: float
    """Nineteen in twenty of its scores are within this of the prediction."""


DEFAULT_MODEL = AnswerModel(
    answerable=LogisticModel(-0.7, {"relevance": 0.11, "similarity_in_context": 3.59}),
    right_doc=LogisticModel(0.85, {"lead": 0.83, "log_terms": -0.19, "follow_up_relevance": 0.05}),
)
"""Fitted by `benchmarks/fit_answers.py`."""

RELEVANCE_ESTIMATE = RelevanceEstimate(intercept=-17.0, slope=23.3, margin=7.0)
"""Fitted by the same script."""
