"""Checks that each number, date, id and link is in the evidence, and stands for the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from deskhand.domain.errors import InputError
from deskhand.inference.grounding.equivalents import equivalents
from deskhand.inference.grounding.findings import Finding
from deskhand.inference.grounding.occurrences import Occurrence, occurrences
from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.swapped_values import (
    MAX_CANDIDATES,
    meant_instead,
    quoted_instead,
    repeated_instead,
)
from deskhand.inference.grounding.tokens import Sentence, WordToken
from deskhand.inference.grounding.vocabulary import stem
from deskhand.text.quantities import Quantity, is_money

MAX_VALUES = 1000

_DURATIONS = frozenset({"second", "minute", "hour", "day", "week", "month", "year"})
_RANGE = re.compile(r"(\d{1,4}(?:\.\d)?)-(\d{1,4}(?:\.\d)?)")
_RATING_SCALE = re.compile(r"out of (?:5|10)\b")
_CURRENCY_WORDS = {"EUR": "euro", "USD": "dollar", "GBP": "pound"}


class ValueChecker:
    def __init__(self, sources: Sources, question: Sequence[Sentence]) -> None:
        self._sources = sources
        self._written = {id(each) for each in sources.prose}
        self._asked = {name for each in occurrences(question) for name in _readings(each.token)}
        self._by_value: dict[str, list[Occurrence]] = defaultdict(list)
        self._by_context: dict[object, list[Occurrence]] = defaultdict(list)
        for place in occurrences(sources.sentences):
            for name in _readings(place.token):
                self._by_value[name].append(place)
            # Days and hours are left to the schedule check, which knows how they pair up.
            if not (sources.schedules and place.kind in ("time", "weekday")):
                for key in _context_keys(place):
                    self._by_context[key].append(place)

    @cached_property
    def _equivalents(self) -> set[tuple[str, str | None]]:
        return equivalents(each.text for each in self._sources.prose)

    def findings(self, reply: Sequence[Sentence], text: str) -> Iterator[Finding]:
        places = list(occurrences(reply))
        if len(places) > MAX_VALUES:
            raise InputError(
                f"the reply has more than {MAX_VALUES:,} numbers, dates, ids and links; split it"
            )
        for place in places:
            if problem := self._problem(place, "|" in text[slice(*place.sentence.span)]):
                yield Finding(place.token.span, f"{text[slice(*place.token.span)]} {problem}")

    def _problem(self, place: Occurrence, in_table: bool) -> str | None:
        if _is_rating_scale(place):
            return None
        names = _spellings(place.token)
        equal = [p for name in names for p in self._by_value.get(name, ()) if self._fits(place, p)]
        rivals = [
            other
            for key in _context_keys(place)
            for other in self._by_context.get(key, ())[:MAX_CANDIDATES]
            if _comparable(place, other)
            and not (names & _readings(other.token) and self._fits(place, other))
        ]
        quantity = None if _is_label(place) else place.token.quantity
        if not equal and quantity and not self._is_allowed(place, quantity):
            return "is not in the evidence"
        rival = quoted_instead(place, equal, rivals, in_table)
        if quantity:
            rival = rival or meant_instead(place, equal, rivals)
            rival = rival or repeated_instead(place, equal, rivals)
        if rival:
            return f"stands where the evidence has {rival.token.word} {rival.unit or ''}".strip()
        return None

    def _fits(self, ours: Occurrence, theirs: Occurrence) -> bool:
        one, other = ours.token.quantity, theirs.token.quantity
        if one and other and _looks_equal_only(one, other, id(theirs.sentence) in self._written):
            return False
        if ours.unit is None or ours.unit == theirs.unit:
            return True
        # In running text a bare "2" may number a step, and is no support for "2 hours".
        if ours.unit in _DURATIONS and id(theirs.sentence) in self._written:
            units = {each.quantity.unit for each in theirs.sentence.tokens if each.quantity}
            named = ours.unit in units or stem(ours.unit) in theirs.sentence.content
            return theirs.unit is None and named
        # A record keeps an amount and its currency in separate fields.
        names = {ours.unit.lower(), _CURRENCY_WORDS.get(ours.unit)}
        named = not is_money(ours.unit) or bool(names & self._sources.vocabulary)
        return theirs.unit is None and named

    def _is_allowed(self, place: Occurrence, quantity: Quantity) -> bool:
        """A reply may repeat the customer's values, but those are no proof of a sum owed."""
        if (
            quantity.kind == "id"
            and quantity.value.replace("_", "").lower() in self._sources.vocabulary
        ):
            return True
        if (quantity.value, quantity.unit) in self._equivalents:
            return True
        if ends := _RANGE.fullmatch(quantity.value):
            first, last = (self._by_value.get(end, ()) for end in ends.groups())
            starts = {each.offset + each.at for each in first}
            if any(starts & {p.offset + p.at - 1, p.offset + p.at - 2} for p in last):
                return True
        repeatable = quantity.kind != "link" and not is_money(quantity.unit)
        return repeatable and bool(_spellings(place.token) & self._asked)


def _looks_equal_only(ours: Quantity, theirs: Quantity, is_prose: bool) -> bool:
    """Whether numbers with the same digits differ in sign, or as versions 1.1 and 1.10 do."""
    # A balance of -20 EUR is rightly told as "you owe 20 EUR", and -20% as "20% off".
    may_drop_sign = theirs.is_negative and (is_money(ours.unit) or ours.unit == "%")
    if ours.is_negative != theirs.is_negative and not may_drop_sign:
        return True
    # A record's 49.9 is an amount, however many zeros the reply gives it.
    are_bare = is_prose and not ours.unit and not theirs.unit and "." in ours.value
    return bool(are_bare and ours.decimals and theirs.decimals) and ours.decimals != theirs.decimals


def _is_label(place: Occurrence) -> bool:
    """The 2 in "Option 2: ..." or "here are 2 ways:" is the writer's own count."""
    if tuple(place.sides[0][:2]) == ("are", "here") and place.sentence.text.endswith(":"):
        return place.unit is None and len(place.token.key) == 1
    numbers = place.at == 1 and place.token.followed_by_pause and place.token.key in ("1", "2", "3")
    return numbers and place.sentence.tokens[0].word in ("option", "method", "tip", "way")


def _is_rating_scale(place: Occurrence) -> bool:
    """The 5 in "rated 4 out of 5" says how to read the 4."""
    tokens = place.sentence.tokens[max(place.at - 2, 0) : place.at + 1]
    is_scale = _RATING_SCALE.fullmatch(" ".join(token.key for token in tokens))
    return bool(is_scale and place.sentence.content & {"star", "rate", "score"})


def _spellings(token: WordToken) -> set[str]:
    """The values that a token may stand for."""
    if version := re.fullmatch(r"V(\d[\d.]*)", token.key):
        return {token.key, version[1]}
    if era := re.fullmatch(r"(?:PRE|POST|MID|EARLY|LATE)-(\d+S?)", token.key):
        return {token.key, era[1]}
    if degrees := re.fullmatch(r"(\d+)[FC]", token.key):
        return {token.key, degrees[1]}
    if days := re.fullmatch(r"(\d\d)/(\d\d)/(\d{4})", token.key):
        return {token.key, f"{days[3]}-{days[1]}-{days[2]}", f"{days[3]}-{days[2]}-{days[1]}"}
    return {token.key}


def _readings(token: WordToken) -> set[str]:
    """Evidence also supports a less exact form: a date gives its year."""
    names = _spellings(token)
    if token.quantity and token.quantity.kind == "date":
        names |= {token.key[-6:], token.key[:-6]}
    elif measure := re.fullmatch(r"([\d.]+)[A-Z]{2,6}", token.key):
        names.add(measure[1])
    elif ends := _RANGE.fullmatch(token.key):
        names.update(ends.groups())
    elif token.is_link:
        names.add(token.key.partition("://")[2].removeprefix("www."))
        names = {*names, *(f"www.{name}" for name in names), *(name.upper() for name in names)}
    return names


def _context_keys(place: Occurrence) -> list[object]:
    before, after = place.sides
    return [("before", *before[:3]), ("after", *after[:3]), *place.subject]


def _comparable(ours: Occurrence, theirs: Occurrence) -> bool:
    return ours.kind == theirs.kind or {ours.kind, theirs.kind} == {"id", "number"}
