"""Finds the other requests in a ticket that makes more than one."""

import re

from deskhand.domain.models import OUT_OF_SCOPE, IntentModel, Prediction
from deskhand.inference.intent.lexicon import words
from deskhand.inference.intent.passages import sentences

_MAX_CLAUSES = 12
_FEWEST_WORDS = 3
_JOINT = re.compile(
    r"; |,? and (?=(?:also|please|can|could|how|what|where|when|why|i)\b)|, (?=also\b)", re.I
)


def further_requests(
    model: IntentModel, text: str, main: Prediction
) -> list[tuple[str, Prediction]]:
    """The clause and prediction for each confident, in-scope intent other than the main one."""
    clauses = _clauses(text)
    if len(clauses) < 2:
        return []
    found: dict[str, tuple[str, Prediction]] = {}
    for clause, prediction in zip(clauses, model.predict(clauses), strict=True):
        if prediction.confident and prediction.intent not in (main.intent, OUT_OF_SCOPE):
            found.setdefault(prediction.intent, (clause, prediction))
    return list(found.values())


def _clauses(text: str) -> list[str]:
    parts = (part.strip() for sentence in sentences(text) for part in _JOINT.split(sentence))
    return [part for part in parts if len(words(part)) >= _FEWEST_WORDS][:_MAX_CLAUSES]
