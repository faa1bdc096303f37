"""What training found out about the model and the examples."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.base import Model
from deskhand.inference.intent.classifier import Floats
from deskhand.inference.intent.corpus import Corpus
from deskhand.inference.intent.tfidf import Indices

_CONFUSIONS_SHOWN = 10
_LABEL_ERRORS_SHOWN = 50
_LABEL_ERROR_CONFIDENCE = 0.9
_CURVE_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


class Confusion(Model):
    given: str
    predicted: str
    count: int


class LabelError(Model):
    text: str
    given: str
    suggested: str
    confidence: float


class CoveragePoint(Model):
    threshold: float
    coverage: float
    precision: float


class TrainingReport(Model):
    """Every figure comes from rows that the model scoring them had not seen."""

    examples: int
    """Distinct rows learned from."""
    repeats: int
    blank: int
    """Rows left out for having no text or no intent."""
    intents: int
    teams: int
    out_of_scope_examples: int
    scarce_intents: list[str]
    """Too few examples to test, so never confident."""
    held_out: int
    accuracy: float | None
    """None when nothing could be held out."""
    target_precision: float
    threshold: float
    """Above 1 when no threshold reaches the target: nothing is then confident."""
    precision: float | None
    coverage: float
    confusions: list[Confusion]
    label_errors: list[LabelError]
    curve: list[CoveragePoint]


def build_report(
    corpus: Corpus, rows: Indices, probabilities: Floats, threshold: float, target: float
) -> TrainingReport:
    """`probabilities` are for the examples at `rows`."""
    names, tested = corpus.label_names, [corpus.examples[row] for row in rows]
    predicted, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = predicted == corpus.labels(tested)
    wrong = sorted(np.flatnonzero(~right), key=lambda row: -confidences[row])
    pairs = Counter((tested[row].intent, names[predicted[row]]) for row in wrong)
    chosen = _point(confidences, right, threshold)
    points = (_point(confidences, right, each) for each in sorted({*_CURVE_THRESHOLDS, threshold}))
    return TrainingReport(
        examples=len(corpus.examples),
        repeats=corpus.repeats,
        blank=corpus.blank,
        intents=len(corpus.intents),
        teams=len({each.team for each in corpus.examples} - {None}),
        out_of_scope_examples=sum(each.intent == names[-1] for each in corpus.examples),
        scarce_intents=list(corpus.scarce_intents()),
        held_out=len(rows),
        accuracy=float(right.mean()) if len(rows) else None,
        target_precision=target,
        threshold=threshold,
        precision=chosen.precision if chosen else None,
        coverage=chosen.coverage if chosen else 0,
        confusions=[
            Confusion(given=given, predicted=guess, count=count)
            for (given, guess), count in pairs.most_common(_CONFUSIONS_SHOWN)
        ],
        label_errors=[
            LabelError(
                text=tested[row].text,
                given=tested[row].intent,
                suggested=names[predicted[row]],
                confidence=confidences[row],
            )
            for row in wrong[:_LABEL_ERRORS_SHOWN]
            if confidences[row] >= _LABEL_ERROR_CONFIDENCE
        ],
        curve=[point for point in points if point],
    )


def _point(confidences: Floats, right: NDArray[np.bool_], threshold: float) -> CoveragePoint | None:
    taken = confidences >= threshold
    if not taken.any():
        return None
    return CoveragePoint(threshold=threshold, coverage=taken.mean(), precision=right[taken].mean())
