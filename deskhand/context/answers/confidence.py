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
    """The reranker's log-odds for the message alone."""
    relevance_in_context: float
    """The same, with the customer's previous message in front."""
    similarity: float
    similarity_in_context: float
    coverage: float
    is_follow_up: float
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


DEFAULT_MODEL = AnswerModel(
    answerable=LogisticModel(
        -0.27,
        {
            "relevance": 0.04,
            "relevance_in_context": 0.09,
            "similarity": 2.5,
            "coverage": 0.37,
            "is_follow_up": 0.14,
            "log_terms": 0.29,
        },
    ),
    right_doc=LogisticModel(1.09, {"lead": 0.8, "relevance_in_context": 0.08, "log_terms": -0.12}),
)
"""Fitted by `benchmarks/fit_answers.py`."""
