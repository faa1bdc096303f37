"""Checks that each number, date, id and link is in the evidence, and stands for the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from deskhand.domain.errors import InputError
from deskhand.inference.grounding.equivalents import equivalents
from deskhand.inference.grounding.findings import Finding
from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.tokens import Sentence, WordToken, joined_words
from deskhand.inference.grounding.vocabulary import COUNTS, SCALES, stem
from deskhand.text.months import MONTH_NAMES, WEEKDAYS
from deskhand.text.quantities import Quantity, is_money
from deskhand.text.units import dimension

MAX_VALUES = 1000

_WINDOW = 12
# Docs repeat whole paragraphs with one value changed. This many tokens tell them apart.
_CONTEXT_WINDOW = 48
_MAX_CANDIDATES = 40
_DURATIONS = frozenset({"second", "minute", "hour", "day", "week", "month", "year"})
_RANGE = re.compile(r"(\d{1,4}(?:\.\d)?)-(\d{1,4}(?:\.\d)?)")
_RATING_SCALE = re.compile(r"out of (?:5|10)\b")
_CURRENCY_WORDS = {"EUR": "euro", "USD": "dollar", "GBP": "pound"}
_KINDS_OF_WORD = (
    dict.fromkeys(COUNTS, "number")
    | dict.fromkeys(WEEKDAYS, "weekday")
    | dict.fromkeys(set(MONTH_NAMES) - {"may"}, "month")
    | dict.fromkeys(SCALES, "scale")
)


@dataclass(frozen=True)
class _Occurrence:
    """A value at its position in a text."""

    sentence: Sentence
    at: int
    stream: Sequence[str]
    """The keys of the whole text, so that a short line has its neighbours for context."""
    offset: int

    @property
    def token(self) -> WordToken:
        return self.sentence.tokens[self.at]

    @property
    def kind(self) -> str:
        return self.token.quantity.kind if self.token.quantity else _KINDS_OF_WORD[self.token.word]

    @property
    def unit(self) -> str | None:
        return self.token.quantity.unit if self.token.quantity else None

    @cached_property
    def sides(self) -> tuple[Sequence[str], Sequence[str]]:
        """The keys before and after it, nearest first."""
        here = self.offset + self.at
        before = self.stream[max(here - _CONTEXT_WINDOW, 0) : here]
        return before[::-1], self.stream[here + 1 : here + 1 + _CONTEXT_WINDOW]

    @cached_property
    def subject(self) -> dict[str, float]:
        """The words that say what the value is for. Those of its own clause say most."""
        weights: dict[str, float] = {}
        for token in self.sentence.tokens[max(self.at - _WINDOW, 0) : self.at + _WINDOW]:
            if token.is_content and token is not self.token:
                weight = 1.0 if token.clause == self.token.clause else 0.5
                weights[token.key] = max(weight, weights.get(token.key, 0))
        return weights


class ValueChecker:
    def __init__(self, sources: Sources, question: Sequence[Sentence]) -> None:
        self._sources = sources
        self._written = {id(each) for each in sources.prose}
        self._asked = {name for each in _occurrences(question) for name in _readings(each.token)}
        self._by_value: dict[str, list[_Occurrence]] = defaultdict(list)
        self._by_context: dict[object, list[_Occurrence]] = defaultdict(list)
        for place in _occurrences(sources.sentences):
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
        places = list(_occurrences(reply))
        if len(places) > MAX_VALUES:
            raise InputError(
                f"the reply has more than {MAX_VALUES:,} numbers, dates, ids and links; split it"
            )
        for place in places:
            if problem := self._problem(place, "|" in text[slice(*place.sentence.span)]):
                yield Finding(place.token.span, f"{text[slice(*place.token.span)]} {problem}")

    def _problem(self, place: _Occurrence, in_table: bool) -> str | None:
        if _is_rating_scale(place):
            return None
        names = _spellings(place.token)
        equal = [p for name in names for p in self._by_value.get(name, ()) if self._fits(place, p)]
        rivals = [
            other
            for key in _context_keys(place)
            for other in self._by_context.get(key, ())[:_MAX_CANDIDATES]
            if _comparable(place, other)
            and not (names & _readings(other.token) and self._fits(place, other))
        ]
        quantity = None if _is_label(place) else place.token.quantity
        if not equal and quantity and not self._is_allowed(place, quantity):
            return "is not in the evidence"
        rival = _quoted_instead(place, equal, rivals, in_table)
        if quantity:
            rival = rival or _meant_instead(place, equal, rivals)
            rival = rival or _repeated_instead(place, equal, rivals)
        if rival:
            return f"stands where the evidence has {rival.token.word} {rival.unit or ''}".strip()
        return None

    def _fits(self, ours: _Occurrence, theirs: _Occurrence) -> bool:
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

    def _is_allowed(self, place: _Occurrence, quantity: Quantity) -> bool:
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


def _occurrences(sentences: Sequence[Sentence]) -> Iterator[_Occurrence]:
    stream, offset = [token.key for each in sentences for token in each.tokens], 0
    for sentence in sentences:
        for at, token in enumerate(sentence.tokens):
            if token.quantity or token.word in _KINDS_OF_WORD:
                yield _Occurrence(sentence, at, stream, offset)
        offset += len(sentence.tokens)


def _is_label(place: _Occurrence) -> bool:
    """The 2 in "Option 2: ..." or "here are 2 ways:" is the writer's own count."""
    if tuple(place.sides[0][:2]) == ("are", "here") and place.sentence.text.endswith(":"):
        return place.unit is None and len(place.token.key) == 1
    numbers = place.at == 1 and place.token.followed_by_pause and place.token.key in ("1", "2", "3")
    return numbers and place.sentence.tokens[0].word in ("option", "method", "tip", "way")


def _is_rating_scale(place: _Occurrence) -> bool:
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


def _context_keys(place: _Occurrence) -> list[object]:
    before, after = place.sides
    return [("before", *before[:3]), ("after", *after[:3]), *place.subject]


def _comparable(ours: _Occurrence, theirs: _Occurrence) -> bool:
    return ours.kind == theirs.kind or {ours.kind, theirs.kind} == {"id", "number"}


def _quoted_instead(
    place: _Occurrence, equal: Sequence[_Occurrence], rivals: Sequence[_Occurrence], in_table: bool
) -> _Occurrence | None:
    """A different value with the very same words around it."""
    room = (place.at, len(place.sentence.tokens) - place.at - 1)

    def fit(other: _Occurrence) -> tuple[int, int, int]:
        before, after = map(_shared_start, place.sides, other.sides)
        return min(before, room[0]) + min(after, room[1]), before, after

    rival = max(rivals, key=fit, default=None)
    if rival is None:
        return None
    theirs, ours = fit(rival), max(map(fit, equal), default=(0, 0, 0))
    whole = theirs[0] == min(room[0], _CONTEXT_WINDOW) + min(room[1], _CONTEXT_WINDOW)
    if theirs[0] > ours[0]:
        surrounded = min(theirs[1:]) >= 1 and theirs[0] >= ours[0] + 4
        return rival if surrounded or (whole and sum(theirs[1:]) >= 3) else None
    # The sentence is in the evidence as it stands, so only its neighbours can tell. Rows picked
    # from a table have new ones.
    leads = sorted((theirs[1] - ours[1], theirs[2] - ours[2]))
    misplaced = leads[0] > 0 or (leads[0] == 0 and leads[1] >= _WINDOW / 2 and not in_table)
    return rival if whole and misplaced else None


def _meant_instead(
    place: _Occurrence, equal: Sequence[_Occurrence], rivals: Sequence[_Occurrence]
) -> _Occurrence | None:
    """A different value that the evidence gives for this subject, while ours is for another."""

    def shared(other: _Occurrence) -> float:
        return sum(w * other.subject.get(key, 0) for key, w in place.subject.items())

    alike = [each for each in rivals if _could_replace(each, place)]
    rival = max(alike, key=shared, default=None)
    if rival is None or shared(rival) < 1:
        return None
    quotation = joined_words(place.sentence.tokens)
    if any(quotation in joined_words(each.sentence.tokens) for each in equal[:_MAX_CANDIDATES]):
        return None
    # A word that fits our value and not the other one is enough to accept ours.
    own = {key for key, weight in place.subject.items() if weight == 1} - rival.sentence.content
    if any(own & each.sentence.content for each in equal):
        return None
    counted = place.sides[1][:1] if place.unit is None else ()
    if any(key in each.subject for key in counted for each in equal):
        return None
    ours = max(map(shared, equal), default=0)
    # A bare number needs more to go on, unless a word next to it names it, as in "12 seats".
    named = any(key in rival.subject for side in place.sides for key in side[:1])
    needed = 1 if place.unit or named or rival.kind != "number" else 2
    return rival if shared(rival) >= ours + needed else None


def _repeated_instead(
    place: _Occurrence, equal: Sequence[_Occurrence], rivals: Sequence[_Occurrence]
) -> _Occurrence | None:
    """The evidence has two values in one sentence, and the reply gives one of them twice."""
    if len(equal) != 1 or place.kind == "link":
        return None
    if not any(token.key == place.token.key for token in place.sentence.tokens[: place.at]):
        return None
    siblings = (each for each in rivals if each.sentence is equal[0].sentence)
    return next((each for each in siblings if _could_replace(each, place)), None)


def _could_replace(rival: _Occurrence, place: _Occurrence) -> bool:
    is_alike = rival.token.quantity and rival.kind == place.kind and _same_dimension(place, rival)
    return bool(is_alike) and rival.token.key not in place.sentence.content


def _same_dimension(ours: _Occurrence, theirs: _Occurrence) -> bool:
    if theirs.unit is None and is_money(ours.unit):
        return True
    return dimension(ours.unit) == dimension(theirs.unit)


def _shared_start(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(ours), len(theirs)))
