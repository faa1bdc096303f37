"""Finds a claim that says the reverse of its source: by a "not", an opposite or a cut."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

from deskhand.inference.grounding.findings import BLOCKING_WEIGHT, Finding
from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.tokens import Sentence, WordToken
from deskhand.inference.grounding.vocabulary import (
    AUXILIARIES,
    CONJUNCTIONS,
    DENYING,
    NEGATORS,
    SUBJECTS,
    are_opposites,
)

_SENTENCES_COMPARED = 3
_MAX_CHANGED = 3
# Aligning costs the square of this.
_MAX_WORDS = 200
_DO = frozenset({"do", "does", "did"})
_NOT_DENIALS = frozenset({"matter", "hesitate", "forget", "worry"})
_NEGATIVE = re.compile(r"un(?!der|i)\w+(?:ed|able|y|al)|\w{3,}less")
_RESTRICTIONS = frozenset({"only", "unless", "except", "provided"})


def denials(words: Sequence[WordToken]) -> list[int]:
    """Positions of negators, leaving out "not only", "whether or not" and the answer "No, ..."."""
    found = []
    for at, token in enumerate(words):
        if token.word in NEGATORS:
            following = words[at + 1] if at + 1 < len(words) else None
            answers = token.word == "no" and following and following.clause != token.clause
            idiom = following and (following.word in _NOT_DENIALS or _adds(words[at + 1 : at + 30]))
            either = token.word == "not" and at > 0 and words[at - 1].word == "or"
            found += [] if (answers and at == 0) or idiom or either else [at]
    return found


def _adds(words: Sequence[WordToken]) -> bool:
    return words[0].word in ("only", "just") and any(t.word in ("but", "also") for t in words)


def adds_denial(claim: Sentence, support: Sequence[Sentence]) -> bool:
    """Whether the claim denies something that its support does not, in any words."""
    negative = [clause for each in support for clause in _negative_clauses(each)]
    ours = [_clause(claim, claim.words[at].clause) for at in denials(claim.words)]
    unmatched = [clause for clause in ours if not any(clause & other for other in negative)]
    spare = len(_negative_clauses(support[0])) if support else 0
    return bool(unmatched) and len(ours) > spare


def stated_plainly(support: Sequence[Sentence]) -> frozenset[str]:
    """The words that these sentences use, and in no negative clause."""
    negative = (clause for each in support for clause in _negative_clauses(each))
    return frozenset().union(*(each.content for each in support)).difference(*negative)


def drops_denial(claim: Sentence, support: Sequence[Sentence]) -> bool:
    """Whether the claim affirms a word that its support denies, or uses the word's opposite."""
    affirmed = claim.content.difference(*_negative_clauses(claim))
    for sentence in support:
        for at in denials(sentence.words):
            denied = [token.key for token in sentence.words[at : at + 5] if token.is_content]
            if affirmed.intersection(denied[:2]):
                return True
    theirs = {key for each in support for key in each.content}
    new, lost = claim.content - theirs, theirs - claim.content
    return not denials(claim.words) and any(are_opposites(a, b) for a in new for b in lost)


def _negative_clauses(sentence: Sentence) -> list[set[str]]:
    words = sentence.words[:_MAX_WORDS]
    clauses = {words[at].clause for at in denials(words)}
    clauses |= {t.clause for t in words if t.key in DENYING or _NEGATIVE.fullmatch(t.word)}
    return [_clause(sentence, clause) for clause in clauses]


def _clause(sentence: Sentence, clause: int) -> set[str]:
    return {t.key for t in sentence.words[:_MAX_WORDS] if t.clause == clause and t.is_content}


def truncation_problem(
    claim: Sentence, before: Sequence[WordToken], after: Sequence[WordToken]
) -> str | None:
    """What is wrong with quoting the claim out of a sentence that has these words around it."""
    if before and _leads_in(before, claim) and _denies(before, before[-1].clause):
        return "the quotation leaves out the “not” that comes before it"
    if _RESTRICTIONS & {token.word for token in after[:2]}:
        return "the quotation leaves out the restriction that comes after it"
    rest = list(takewhile(lambda token: token.word in AUXILIARIES | NEGATORS, after))
    if denials(rest) and rest[-1].clause == after[0].clause and rest[0].word != "without":
        return "the quotation leaves out the “not” that comes after it"
    if _is_promise(claim) and (_is_condition(before) or _is_condition(after)):
        return "the quotation leaves out its “if”"
    return None


def _is_promise(claim: Sentence) -> bool:
    """An instruction stays sound without its "if"; a statement of what happens does not."""
    return claim.words[0].word in SUBJECTS | {"the", "your", "our", "all"}


def _is_condition(words: Sequence[WordToken]) -> bool:
    opening = [token.word for token in words[:4]]
    return opening[:1] == ["if"] and not {"want", "wish", "like", "need", "prefer"} & set(opening)


def _leads_in(before: Sequence[WordToken], claim: Sentence) -> bool:
    """Whether the quoted words go on with the clause before them."""
    return not before[-1].followed_by_pause and claim.words[0].word not in CONJUNCTIONS


def _denies(words: Sequence[WordToken], clause: int) -> bool:
    refusing = any(t.clause == clause and t.word in ("avoid", "non") for t in words[-2:])
    return refusing or any(words[at].clause == clause for at in denials(words))


@dataclass(frozen=True)
class _Side:
    """A sentence without its negators, so that it lines up with its own denial."""

    words: list[WordToken]
    denied: frozenset[int]
    """Positions that a negator stood right before."""
    negative_clauses: frozenset[int]

    @classmethod
    def of(cls, words: Sequence[WordToken]) -> "_Side":
        negators = set(denials(words))
        kept: list[WordToken] = []
        denied: set[int] = set()
        for at, token in enumerate(words[:_MAX_WORDS]):
            if at in negators:
                denied ^= {len(kept)}
            elif token.word not in _DO and token.word not in ("longer", "a", "an", "the", "any"):
                kept.append(token)
        negative = {words[at].clause for at in negators}
        negative |= {token.clause for token in words if token.key in DENYING}
        return cls(kept, frozenset(denied), frozenset(negative))

    def denied_near(self, at: int) -> bool:
        return any(at + step in self.denied for step in (-2, -1, 0, 1))


def reversals(claim: Sentence, sources: Sources) -> Iterator[Finding]:
    """Only the best aligned source counts: others may well say the reverse of other things."""
    if claim.text.endswith("?"):
        return
    ours = _Side.of(claim.words)
    readings = [
        _compare(ours, _Side.of(_around(sources, at, claim)))
        for at in sources.closest(claim, _SENTENCES_COMPARED)
        if at < len(sources.prose)
    ]
    _, reason = max(readings, key=lambda each: (each[0], not each[1]), default=(0, None))
    if reason:
        yield Finding(claim.span, reason, BLOCKING_WEIGHT)


def _around(sources: Sources, at: int, claim: Sentence) -> Sequence[WordToken]:
    """The part of a very long sentence, such as a table, where the claim's words are densest."""
    words = sources.sentences[at].words
    starts = range(0, max(len(words) - _MAX_WORDS // 2, 1), _MAX_WORDS // 2)
    parts = (words[start : start + _MAX_WORDS] for start in starts)
    return max(parts, key=lambda part: len(claim.content & {token.key for token in part}))


def _compare(ours: _Side, theirs: _Side) -> tuple[int, str | None]:
    """How many words line up, and how the two differ in polarity, if they do."""
    keys = [[token.key for token in side.words] for side in (ours, theirs)]
    steps = SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes()
    matched = sum(end - start for tag, start, end, _, _ in steps if tag == "equal")
    if matched < max(2, len(ours.words) / 3):
        return matched, None
    reasons: list[str] = []
    close = matched >= len(ours.words) * 2 / 3
    for tag, start, end, their_start, their_end in steps:
        if tag == "equal" and (close or end - start >= 3):
            reasons += _flips(ours, theirs, start, their_start, end - start)
        # In looser wording an opposite may be fair, as "A is larger" is for "B is smaller".
        elif tag == "replace" and close and len(ours.words) - matched <= _MAX_CHANGED:
            reasons += _opposites(ours, theirs, range(start, end), range(their_start, their_end))
    return matched, next(iter(reasons), None)


def _flips(ours: _Side, theirs: _Side, start: int, their_start: int, size: int) -> Iterator[str]:
    if not any(token.is_content for token in ours.words[start : start + size]):
        return
    for step in range(size):
        here, there = start + step, their_start + step
        # Inside a run of equal words, nothing else can be carrying the denial.
        inside = size >= 3 and (step > 0 or here == there == 0)
        word = ours.words[here].word
        if here in ours.denied and _affirms(theirs, there, inside):
            yield f"the evidence does not deny “{word}”"
        # "Without X it fails" is a reason for X, not a denial of it.
        if there in theirs.denied and (inside or there) and _affirms(ours, here, inside):
            yield f"the evidence denies “{word}”"


def _affirms(side: _Side, at: int, strictly: bool) -> bool:
    if strictly:
        return not side.denied_near(at)
    return not side.denied_near(at) and side.words[at].clause not in side.negative_clauses


def _opposites(ours: _Side, theirs: _Side, here: range, there: range) -> Iterator[str]:
    if max(len(here), len(there)) > 2:
        return
    for one in here:
        for other in there:
            claimed, stated = ours.words[one], theirs.words[other]
            alike = ours.denied_near(one) == theirs.denied_near(other)
            if alike and are_opposites(claimed.key, stated.key):
                yield f"the evidence says “{stated.word}”, not “{claimed.word}”"
