"""Precision against coverage: what each threshold would accept, and how much of that is right."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from deskhand.domain.base import Model
from deskhand.evaluation.estimates import Estimate, wilson
from deskhand.evaluation.scoring import ScoredTicket

_MAX_POINTS = 100


class CurvePoint(Model):
    threshold: float
    coverage: float
    precision: Estimate


def curves(tickets: Sequence[ScoredTicket]) -> dict[str, list[CurvePoint]]:
    intents = [(e.observed.confidence, e.intent) for e in tickets if e.intent is not None]
    with_docs = [each for each in tickets if each.labels.docs is not None]
    answers = [
        (best[1], best[0] in (each.labels.docs or ()))
        for each in with_docs
        if (best := each.observed.best_doc)
    ]
    drawn = {"intents": curve(intents, len(intents)), "answers": curve(answers, len(with_docs))}
    return {name: points for name, points in drawn.items() if points}


def curve(predictions: Sequence[tuple[float, bool]], tickets: int) -> list[CurvePoint]:
    """No threshold can separate equal confidences, so they are accepted together."""
    points: list[CurvePoint] = []
    accepted = right = drawn_at = 0
    for confidence, group in groupby(sorted(predictions, reverse=True), itemgetter(0)):
        marks = [is_right for _, is_right in group]
        accepted, right = accepted + len(marks), right + sum(marks)
        if accepted - drawn_at >= len(predictions) / _MAX_POINTS or accepted == len(predictions):
            precision, drawn_at = wilson(right, accepted), accepted
            points.append(
                CurvePoint(threshold=confidence, coverage=accepted / tickets, precision=precision)
            )
    return points
