"""Pairs a claim with a negated or altered form of it, for the entailment model to compare."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from deskhand.inference.grounding.polarity import adds_denial, denials, drops_denial, stated_plainly
from deskhand.inference.grounding.tokens import Sentence, tokenize
from deskhand.inference.grounding.vocabulary import AUXILIARIES, NEGATORS
from deskhand.text.quantities import find_quantities

_MAX_PAIRS_PER_KIND = 2
_REVERSE = "the evidence says the reverse"
_DENIAL = re.compile(r"\b(?:cannot|can['’]t|won['’]t)\b|n['’]t\b| (?:not|never)\b", re.IGNORECASE)
_AFFIRMING = re.compile(r"\b(?:is|are|was|were|can|will|should|must|do|does)(?= )(?! not?\b)")
_AFFIRMED = {"cannot": "can", "can't": "can", "won't": "will"}
_CLAUSE_BOUNDARY = re.compile(
    r"[;()—–]|:(?!\d)|, (?:(?:and|but|so|as|while|whereas|although|though) )?"
    r"| (?:but|because|although|whereas|while|since|so|if|unless|when|(?P<weak>that|and)) "
)


@dataclass(frozen=True)
class ContrastPair:
    """A clause of the claim, and a copy with its polarity or one value changed."""

    claimed: str
    changed: str
    reason: str
    is_likelier: bool = False
    """The wording already favours the change, so the claim has to score higher to pass."""


@dataclass(frozen=True)
class ContrastPairs:
    adds_denial: bool
    differs: bool
    """In polarity or in a value, going by the words alone."""
    pairs: Sequence[ContrastPair]

    @classmethod
    def of(
        cls, claim: Sentence, support: Sequence[Sentence], *, polarity_known: bool
    ) -> "ContrastPairs":
        adds = not polarity_known and adds_denial(claim, support)
        if not support or claim.text.endswith("?"):
            return cls(adds, adds, ())
        fewer = len(denials(claim.words)) < len(denials(support[0].words))
        drops = not polarity_known and (fewer or drops_denial(claim, support))
        kinds = [
            _affirmed(claim.text, stated_plainly(support) if adds else frozenset()),
            _denied(claim.text) if drops else (),
            _with_other_values(claim.text, support[0].text, _counts(claim, support)),
        ]
        affirmed, denied, values = (list(islice(each, _MAX_PAIRS_PER_KIND)) for each in kinds)
        return cls(adds, adds or drops or bool(values), [*affirmed, *denied, *values])


def _affirmed(text: str, stated: frozenset[str]) -> Iterator[ContrastPair]:
    for denial in _DENIAL.finditer(text):
        plain = _AFFIRMED.get(denial[0].lower().replace("’", "'"), "")
        # "But lions do not" makes no sense out of its sentence.
        if re.match(r" \w", text[denial.end() :]):
            rest = [token for each in tokenize(text[denial.end() :]) for token in each.words]
            denied = next((t for t in rest if t.is_content or t.word in NEGATORS), None)
            likelier = denied is not None and (denied.key in stated or denied.word in NEGATORS)
            yield replace(_pair(text, denial.span(), plain, _REVERSE), is_likelier=likelier)


def _denied(text: str) -> Iterator[ContrastPair]:
    return (
        _pair(text, verb.span(), f"{verb[0]} not", _REVERSE) for verb in _AFFIRMING.finditer(text)
    )


def _counts(claim: Sentence, support: Sequence[Sentence]) -> set[str]:
    """The numbers that the support gives for the thing that they count, as in "4 stars"."""
    return {
        number.key
        for number, thing in pairwise(claim.tokens)
        if number.quantity and not number.quantity.unit and thing.is_content
        if any({number.key, thing.key} <= each.content for each in support)
    }


def _with_other_values(claim: str, source: str, supported: set[str]) -> Iterator[ContrastPair]:
    """Where each has a value that the other lacks, the claim with the source's in its place."""
    ours, theirs = find_quantities(claim), find_quantities(source)
    shared = supported | ({each.value for each in ours} & {each.value for each in theirs})
    for old in ours:
        for new in theirs:
            if (old.kind, old.unit) == (new.kind, new.unit) and not {old.value, new.value} & shared:
                claimed, stated = claim[slice(*old.span)], source[slice(*new.span)]
                reason = f"{claimed} stands where the evidence has {stated}"
                yield _pair(claim, old.span, stated, reason)


def _pair(text: str, span: tuple[int, int], instead: str, reason: str) -> ContrastPair:
    """Of one clause only: in a long sentence the model overlooks a small change."""
    start, end = 0, len(text)
    for boundary in _CLAUSE_BOUNDARY.finditer(text):
        before = text[boundary.end() : span[0]].split()
        after = text[span[0] : boundary.start()].split()
        if before and before[0] not in AUXILIARIES | {"which"}:
            start = boundary.end()
        elif len(after) >= 3 and not boundary["weak"]:
            end = boundary.start()
            break
    opening, ending = text[start : span[0]], text[span[1] : end].rstrip(" .,") + "."
    return ContrastPair(opening + text[slice(*span)] + ending, opening + instead + ending, reason)
