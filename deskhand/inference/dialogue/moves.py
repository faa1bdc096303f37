"""Reads the move that a message makes. When unsure, it takes the message for a request."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from deskhand.domain.models import Encoder
from deskhand.domain.moves import CLOSINGS, COURTESIES, MOVES, WITHDRAWALS, Move
from deskhand.inference.dialogue.classifier import (
    TextClassifier,
    shipped_classifier,
    shipped_examples,
)
from deskhand.inference.dialogue.clauses import clauses
from deskhand.inference.intent.segments import is_long_enough
from deskhand.inference.intent.tfidf import words

Situation = Literal[
    "opening", "waiting", "answered", "done", "with_agent", "asked", "asked_why", "confirming"
]
"""What came last: nothing, a request with no reply yet, our answer, a call that we made, an agent's
message, our question, our question for one of some named options, or a summary."""

MAX_LENGTH = 600
"""A longer message is a request, whatever else it says."""
_MAX_CLAUSES = 16

_HISTORY_NEEDED = set(MOVES) - {
    "request",
    "hypothetical",
    "negation",
    "thanks",
    "remark",
    "greet",
    "bot",
}
_AFTER_ANSWER = dict.fromkeys(["unknown", "greet", "value", "decline", "agree"], 0.25)
_AFTER_QUESTION = dict.fromkeys(
    ["not_helped", "remark", "negation", "likewise", "greet", "helped"], 0.25
)
_PRIORS: dict[Situation, dict[str, float]] = {
    "opening": dict.fromkeys(_HISTORY_NEEDED, 0.02),
    "waiting": dict.fromkeys(["not_helped", "repeat", "agree", "decline", "unknown"], 0.25),
    "answered": _AFTER_ANSWER,
    "done": _AFTER_ANSWER | {"not_helped": 0.25, "thanks": 3, "remark": 3},
    "with_agent": {},
    "asked": _AFTER_QUESTION | {"value": 2},
    # "I changed my mind" is a reason here, and takes nothing back.
    "asked_why": _AFTER_QUESTION | {"value": 10, "withdraw": 0.25},
    "confirming": dict.fromkeys(
        ["thanks", "helped", "remark", "not_helped", "greet", "likewise"], 0.25
    )
    | dict.fromkeys(["agree", "decline", "correct"], 3),
}
"""How likely a move is in each situation, compared with the examples, which mix them all."""
# A clause by itself looks like a bare answer to a question.
_FOR_CLAUSES: dict[Situation, Situation] = {"asked": "answered"}

_NEEDS_HELP = {
    "request",
    "likewise",
    "hypothetical",
    "not_helped",
    "bot",
    "repeat",
    "correct",
    "unknown",
}
_REFUSALS = {"decline", *WITHDRAWALS}
_OBJECTIONS = {"correct", "later", "unknown", "hypothetical", *_REFUSALS}
_PLEASANTRIES = {"thanks", "helped", "greet"}

_PROBABLE, _LIKELY, _VERY_LIKELY, _CERTAIN = 0.5, 0.7, 0.85, 0.93
_SURE_OF_YES = 0.6
# The probability that a closing needs. It is higher after a question or an agent's message, when
# something may still be open, and lower after a call.
_SURE_OF_CLOSING: dict[Situation, float] = {
    "with_agent": _VERY_LIKELY,
    "asked": _VERY_LIKELY,
    "asked_why": _VERY_LIKELY,
    "done": _PROBABLE,
}

# The classifier can miss the one word that reverses a sentence. These patterns can only veto a
# move.
NEGATION = re.compile(r"n['’]t\b|\b(?:not?|dont|never)\b", re.IGNORECASE)
_LEAVES_ALONE = re.compile(rf"{NEGATION.pattern}|\b(?:leave|keep|stay|nothing)", re.IGNORECASE)
_HEDGE = re.compile(rf"{NEGATION.pattern}|\?|\b(?:but|if|unless|except|wait|until)\b", re.I)
_AMENDMENT = re.compile(r"\b(?:too|also|as well|add|instead|actually|make|change|meant?)\b", re.I)
_CONDITION = re.compile(r"\b(?:if|suppos\w+|would|were|in case|hypothetical\w*|should i)\b", re.I)
_STILL_ASKS = re.compile(
    r"\b(?:please|pls|plz|if|would|(?<!thanks )(?<!you )though)\b|\d{3}", re.IGNORECASE
)
# A letter's "Dear team," and its "Regards," with a name below make no move.
_LETTER_FRAME = re.compile(
    r"\A[^\n]{1,30},[ \t]*\n|\n[^\n]{1,30},[ \t]*\n(?:[A-Z][\w.'’-]*(?: [\w.'’-]+){0,3}\s*)\Z"
)


class Reading(NamedTuple):
    move: Move
    text: str
    """Without the thanks around a request, and the clauses that say what not to do."""
    ruled_out: str = ""
    is_corrected: bool = False
    """A person gave such a message this move, so no model may change it."""


class Moves(Protocol):
    def read(
        self, text: str, situation: Situation, forgoes: Callable[[str], bool] = bool
    ) -> Reading: ...

    def is_only_thanks(self, text: str) -> bool: ...

    def may_be_other_than_request(self, text: str) -> bool: ...


def is_possible(move: Move, situation: Situation) -> bool:
    if move in ("agree", "decline", "unknown"):
        return situation in ("asked", "asked_why", "confirming", "with_agent")
    return situation != "opening" or move not in _HISTORY_NEEDED


@dataclass(frozen=True)
class _Scored:
    text: str
    probabilities: Mapping[str, float]

    def of(self, *moves: str) -> float:
        return sum(self.probabilities[each] for each in moves)


class MoveReader:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @cached_property
    def _classifier(self) -> TextClassifier:
        return shipped_classifier("moves", self._encoder)

    def read(
        self, text: str, situation: Situation, forgoes: Callable[[str], bool] = bool
    ) -> Reading:
        """`forgoes` is true of a negated clause that asks for nothing.

        "Don't cancel it" is such a clause, and "don't ship it" is not.
        """
        body = _LETTER_FRAME.sub("", text).strip() or text.strip()
        pieces = (clauses(body) or [body]) if 0 < len(body) <= MAX_LENGTH else []
        if not 0 < len(pieces) <= _MAX_CLAUSES:
            return Reading("request", text)
        whole = self._scored(body, situation)
        clause_situation = _FOR_CLAUSES.get(situation, situation)
        parts = [self._scored(e, clause_situation) for e in pieces] if len(pieces) > 1 else [whole]
        if _is_yes(whole, parts, situation):
            return Reading("agree", text)
        negated = [e for e in parts if e.of(*_REFUSALS) >= _PROBABLE and _is_negated(e)]
        ruled_out = [e for e in negated if e.of("negation") < _PROBABLE or forgoes(e.text)]
        if ruled_out == negated and (move := _closing(whole, parts, situation)):
            return Reading(move, text)
        kept = [
            e
            for e in parts
            if e not in ruled_out and ("?" in e.text or e.of(*_PLEASANTRIES) < _LIKELY)
        ]
        if (
            len(parts) > 1
            and ruled_out
            and all(e.of(*_NEEDS_HELP, "value") < _PROBABLE for e in kept)
        ):
            return Reading("negation", text)
        if not 0 < len(kept) < len(parts):
            return Reading(_likeliest(whole, parts, situation), text)
        rest = " ".join(each.text for each in kept)
        # Judge "Thanks for nothing" as a whole, and "thanks, and to Spain?" without its thanks.
        judge_whole = whole.of("not_helped") >= _PROBABLE or situation == "confirming"
        judged = whole if judge_whole else self._scored(rest, situation)
        return Reading(
            _likeliest(judged, parts if judge_whole else kept, situation),
            rest,
            " ".join(e.text for e in ruled_out),
        )

    def is_only_thanks(self, text: str) -> bool:
        """Whether it has no word that thanks do not have, as "thanks for the broken lamp" does."""
        return set(words(_LETTER_FRAME.sub("", text))) <= _words_of_thanks()

    def may_be_other_than_request(self, text: str) -> bool:
        """A cheap first look at an opening message, since nearly all of them are requests."""
        is_short = 0 < len(text.strip()) <= MAX_LENGTH
        return is_short and self._scored(text, "opening").of("request") < _PROBABLE

    def likelihoods(self, text: str, situation: Situation, moves: Collection[Move]) -> list[float]:
        """The probability of any of these moves, for the whole text and then for each clause."""
        pieces, clause_situation = clauses(text), _FOR_CLAUSES.get(situation, situation)
        parts = [self._scored(each, clause_situation) for each in pieces] if len(pieces) > 1 else []
        return [each.of(*sorted(moves)) for each in (self._scored(text, situation), *parts)]

    def _scored(self, text: str, situation: Situation) -> _Scored:
        [found] = self._classifier.probabilities([text])
        weights = {move: each * _PRIORS[situation].get(move, 1) for move, each in found.items()}
        total = sum(weights.values())
        return _Scored(text, {move: weight / total for move, weight in weights.items()})


@cache
def _words_of_thanks() -> set[str]:
    counts = Counter(word for each in shipped_examples("moves")["thanks"] for word in words(each))
    return {word for word, count in counts.items() if count > 1}


def _is_negated(clause: _Scored) -> bool:
    """A bare "no," only leads up to what is meant."""
    has_verb = len(clause.text.split()) > 2 or clause.of("negation") >= _CERTAIN
    return has_verb and bool(NEGATION.search(clause.text))


def _is_yes(whole: _Scored, parts: Sequence[_Scored], situation: Situation) -> bool:
    if situation not in ("confirming", "asked") or _HEDGE.search(whole.text):
        return False
    # "Yes, that is the accidental one" has a clause that the examples know nothing of.
    says_yes = any(e.of("agree") >= _CERTAIN for e in parts) and not _AMENDMENT.search(whole.text)
    is_yes = whole.of("agree") >= (_SURE_OF_YES / 2 if says_yes else _SURE_OF_YES)
    return is_yes and all(each.of(*_OBJECTIONS) < _LIKELY for each in parts)


def _closing(whole: _Scored, parts: Sequence[_Scored], situation: Situation) -> Move | None:
    """Some clause must say thanks or never mind outright, and none may plainly need help.

    Closing on someone who still needs help is worse than escalating a thank-you.
    """
    if "?" in whole.text or all(each.of(*CLOSINGS - {"remark"}) < _PROBABLE for each in parts):
        return None
    # An "ok" that answers no question only says that our answer has been read.
    closing = whole.of(*CLOSINGS, *(["agree"] if situation in ("answered", "done") else []))
    # "Never mind" explains itself with words that would be a request without it.
    is_taken_back = any(each.of("withdraw") >= _CERTAIN for each in parts)
    if is_taken_back and closing >= (_PROBABLE if situation == "asked" else _CERTAIN):
        return "withdraw"
    needs = [each.of(*_NEEDS_HELP) for each in parts]
    need = float(np.average(needs, weights=[len(each.text.split()) for each in parts]))
    sure = _SURE_OF_CLOSING.get(situation, _LIKELY)
    if (closing + 1 - need) / 2 < sure or max(needs) > (0.98 if situation == "done" else _CERTAIN):
        return None
    if any(each.of(*WITHDRAWALS) >= _PROBABLE for each in (whole, *parts)):
        move = max(sorted(WITHDRAWALS), key=whole.of)
        # "Please cancel A-17" is one word away from the commonest negation.
        return move if move == "withdraw" or _LEAVES_ALONE.search(whole.text) else None
    if _STILL_ASKS.search(whole.text) and all(each.of("later") < _PROBABLE for each in parts):
        return None
    return max(sorted(COURTESIES - {"remark"}), key=whole.of)


def _likeliest(whole: _Scored, parts: Sequence[_Scored], situation: Situation) -> Move:
    """Of the moves that want something. A yes or a closing that was not sure is not among them."""
    text = whole.text
    is_refused = any(each.of(*_REFUSALS) >= _VERY_LIKELY and _is_negated(each) for each in parts)
    if situation == "confirming" and (is_refused or whole.of("later", *_REFUSALS) >= _PROBABLE):
        return "decline"
    if situation == "answered" and any(each.of("not_helped") >= _CERTAIN for each in parts):
        return "not_helped"
    if situation == "asked" and any(each.of("unknown") >= _PROBABLE for each in parts):
        return "unknown"
    best = max((each for each in MOVES if each not in CLOSINGS and each != "agree"), key=whole.of)
    # In "I was charged twice. Will I get it back if I wait?" something has really happened.
    is_real = any(each.of("request") >= _CERTAIN and "?" not in each.text for each in parts[:1])
    if best == "hypothetical" and (is_real or not _CONDITION.search(text)):
        return "request"
    # In "Are you a bot? I need a refund" the question must not swallow the request.
    if best == "bot" and any(e.of("request") >= _CERTAIN and is_long_enough(e.text) for e in parts):
        return "request"
    is_amended = _HEDGE.search(text) or _AMENDMENT.search(text)
    is_yes_with_more = best == "correct" and parts[0].of("agree") >= _CERTAIN and not is_amended
    if whole.of(best) >= _PROBABLE and not is_yes_with_more:
        return best
    is_answer = (
        situation in ("asked", "asked_why", "confirming") and whole.of("request") < _PROBABLE
    )
    return "value" if is_answer and "?" not in text else "request"
