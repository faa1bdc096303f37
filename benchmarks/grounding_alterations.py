"""Changes a correct reply in one place, for the grounding benchmarks."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from deskhand.inference.grounding.sources import SourceItem

# The alterations find their targets by themselves, so they share no blind spot with the check.
VALUE = re.compile(r"https?://[^\s()\[\]]*[^\s()\[\].,]|[\w.-]*\d(?:[\w.:,-]*\w)?")
_NUMBERING = re.compile(
    r"^\W*\d\d?[.)]|(?<=[.:] )\d\d?[.)] |(?:step|passage)s? \d\d?(?:(?:,? and |, | & )\d)*",
    re.IGNORECASE | re.MULTILINE,
)
_POLAR = re.compile(
    r"\b(?:(?P<denied>is|are|was|were|can|will|should|must|does|do)(?: not|n't|not)"
    r"|(?P<plain>is|are|was|were|can|will|should|must))(?= [a-z])"
)
SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S))+[.!?]?")
_NO_STATEMENT = re.compile(r"passage|unable to|question|let me know|\bhere (?:is|are)|\?$", re.I)


@dataclass(frozen=True)
class Case:
    reply: str
    evidence: Sequence[SourceItem]
    question: str | None = None
    grounded: bool = True


def values(text: str) -> list[re.Match[str]]:
    return list(VALUE.finditer(_NUMBERING.sub(lambda mark: " " * len(mark[0]), text)))


def with_new_value(case: Case, rng: random.Random) -> str | None:
    if not (found := values(case.reply)):
        return None
    old = rng.choice(found)
    digits = [each.start() for each in re.finditer(r"[0-9]", old[0])]
    if not digits:
        return _spliced(case.reply, old, old[0].rstrip("/") + "-2")
    at = rng.choice(digits)
    digit = rng.choice([each for each in "123456789" if each != old[0][at]])
    return _spliced(case.reply, old, old[0][:at] + digit + old[0][at + 1 :])


def with_other_value(case: Case, rng: random.Random) -> str | None:
    """Puts in a value of the same shape that the evidence has for something else."""

    def shape(value: str) -> str:
        return "link" if "://" in value else re.sub(r"\d+", "0", re.sub(r"[A-Za-z]+", "a", value))

    others = sorted({each[0] for text in _texts(case.evidence) for each in values(text)})
    swaps = [
        (old, new)
        for old in values(case.reply)
        for new in others
        if shape(new) == shape(old[0]) and new.strip("0/").lower() != old[0].strip("0/").lower()
    ]
    return _spliced(case.reply, *rng.choice(swaps)) if swaps else None


def with_negation(case: Case, rng: random.Random) -> str | None:
    found = [
        verb
        for sentence in SENTENCE.finditer(case.reply)
        if not _NO_STATEMENT.search(sentence[0])
        for verb in _POLAR.finditer(case.reply, *sentence.span())
    ]
    if not found:
        return None
    verb = rng.choice(found)
    denied = "cannot" if verb["plain"] == "can" else f"{verb['plain']} not"
    return _spliced(case.reply, verb, verb["denied"] or denied)


def _spliced(text: str, old: re.Match[str], new: str) -> str:
    return text[: old.start()] + new + text[old.end() :]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)


ALTERATIONS: dict[str, Callable[[Case, random.Random], str | None]] = {
    "new value": with_new_value,
    "value from elsewhere": with_other_value,
    "negated": with_negation,
}


def show_altered(name: str, cases: Sequence[Case], passes: Callable[[Case, Case], bool]) -> None:
    """Only replies that pass are altered: blocking the others again would prove nothing.

    `passes` is given a case and the correct one that it was made from.
    """
    outcomes = [passes(case, case) for case in cases]
    print(f"{name}: unchanged pass {share(outcomes)}")
    passing = [case for case, passed in zip(cases, outcomes, strict=True) if passed]
    for label, alter in ALTERATIONS.items():
        changes = [(case, alter(case, random.Random(case.reply))) for case in passing]
        blocked = [
            not passes(replace(case, reply=reply, grounded=False), case)
            for case, reply in changes
            if reply
        ]
        print(f"  {label}: blocked {share(blocked)}")


def share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.1%})"
