"""Finds the wrong figures that an edit brings into a draft whose own figures were checked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from deskhand.inference.grounding.figures import Figure, figures_of, periods_in, rate_after
from deskhand.inference.grounding.findings import Finding
from deskhand.inference.grounding.tokens import blanked
from deskhand.inference.grounding.vocabulary import FUNCTION_WORDS, stem
from deskhand.text.months import WEEKDAYS
from deskhand.text.sentences import sentence_spans
from deskhand.text.spans import Span

_WORD = re.compile(r"[^\W\d_]+")
# A change of at most this many words swaps a value. A longer one may be a new statement.
_SHORT_CHANGE = 4
# A word this many words away from a figure says half as much about it as the next one.
_HALF_DISTANCE = 6
# How much better another figure must fit. It takes more where the draft had the figure too.
_MIN_LEAD = 0.2
_MIN_LEAD_IF_KEPT = 0.7


@dataclass(frozen=True)
class Statement:
    """A figure, and how much each word around it says about what it is for."""

    figure: Figure
    subject: dict[str, float]
    sentence: Span
    rate: str | None
    """The period that follows a sum, as in "9 EUR a month"."""
    periods: frozenset[str]
    """The periods of every rate that its sentence names."""

    def shared_with(self, other: "Statement") -> float:
        return sum(weight * other.subject.get(key, 0) for key, weight in self.subject.items())


@dataclass(frozen=True)
class _Change:
    displaced: Sequence[Statement]
    """The draft's figures that it may stand in for."""
    is_swap: bool
    """It is in the very place of one of them."""


def statements_in(text: str) -> list[Statement]:
    figures = figures_of(text)
    # An id says what an amount is for, and an amount says nothing about its neighbour.
    plain = blanked(text, (each.span for each in figures), " ")
    words = [(stem(each[0].casefold()), each.start()) for each in _WORD.finditer(plain)]
    words = [each for each in words if each[0] not in FUNCTION_WORDS]
    words += [(e.quantity.value, e.span[0]) for e in figures if e.quantity.kind == "id"]
    words.sort(key=lambda each: each[1])
    return [
        Statement(
            figure,
            _subject(figure, words, (start, end), _heading(text, start)),
            (start, end),
            rate_after(text, figure),
            frozenset(periods_in(text[start:end])),
        )
        for start, end in sentence_spans(text)
        for figure in figures
        if start <= figure.span[0] < end
    ]


def _heading(text: str, start: int) -> Span:
    """The line that introduces a list is part of each of its items."""
    block = text.rfind("\n\n", 0, start) + 2 if "\n\n" in text[:start] else 0
    is_item = text.startswith(("- ", "* "), text.rfind("\n", 0, start) + 1)
    has_heading = is_item and not text.startswith(("- ", "* "), block)
    return (block, text.find("\n", block)) if has_heading else (0, 0)


def _subject(
    figure: Figure, words: Sequence[tuple[str, int]], sentence: Span, heading: Span
) -> dict[str, float]:
    before = [key for key, at in words if sentence[0] <= at < figure.span[0]]
    after = [key for key, at in words if figure.span[1] <= at < sentence[1]]
    weights = {key: 1.0 for key, at in words if heading[0] <= at < heading[1]}
    for side in (before[::-1], after):
        for distance, key in enumerate(side):
            weights[key] = max(weights.get(key, 0), 1 / (1 + distance / _HALF_DISTANCE))
    return weights


def figure_findings(
    draft: str, edit: str, evidence: Sequence[str], repeatable: Sequence[Figure] = ()
) -> Iterator[Finding]:
    """`repeatable` figures, such as the customer's own, may be added but may replace nothing."""
    ours, drafted = statements_in(edit), statements_in(draft)
    known = [*drafted, *(each for text in evidence for each in statements_in(text))]
    quotable = " ".join(" ".join([draft, *evidence]).split())
    changes = dict(_changes(draft, drafted, edit, ours))
    for claim in ours:
        figure, change = claim.figure, changes.get(claim.figure.span)
        sources = [each for each in known if figure.restates(each.figure)]
        if figure.is_day_name:
            # Among a customer's many dates, one is likely to be a Friday.
            sources = [each for each in sources if each.figure.is_day_name or each in drafted]
        is_known = sources or figure.is_loose or any(map(figure.restates, repeatable))
        is_quoted = " ".join(edit[slice(*claim.sentence)].split()) in quotable
        if change and (not is_known or _is_invented_count(figure, sources, draft, evidence)):
            problem: str | None = "is not in the evidence"
        elif change and change.is_swap:
            problem = f"stands where the draft had {change.displaced[0].figure.written}"
        elif is_quoted:
            continue
        else:
            problem = _wrong_rate(claim, sources) or _misplaced(claim, change, sources, known, ours)
        if problem:
            yield Finding(figure.span, f"{figure.written} {problem}")
    yield from _swapped_periods(draft, edit)
    yield from _wrong_weekdays(edit, ours, known)


def _is_invented_count(
    figure: Figure, sources: Sequence[Statement], draft: str, evidence: Sequence[str]
) -> bool:
    """Catches "three attempts" where the draft speaks of attempts and nothing counts them.

    "The two charges" is borne out by two records, and "two tips" counts nothing of the draft's.
    """
    if sources or not figure.counted or not figure.written.isalpha():
        return False
    noun = stem(figure.counted)

    def names_it(text: str) -> bool:
        return noun in map(stem, _WORD.findall(text.casefold()))

    rows = sum(map(names_it, evidence))
    is_ours = names_it(draft) or rows
    return bool(is_ours) and float(figure.quantity.value) > max(rows, 1)


def _swapped_periods(draft: str, edit: str) -> Iterator[Finding]:
    """Catches "Monthly fee" for "Yearly fee", which changes every sum and touches none."""
    drafted, ours = periods_in(draft), periods_in(edit)
    if lost := drafted.keys() - ours.keys():
        written = draft[slice(*drafted[min(lost)])].strip()
        for span in (ours[each] for each in sorted(ours.keys() - drafted.keys())):
            yield Finding(
                span, f"{edit[slice(*span)].strip()} stands where the draft had {written}"
            )


def _wrong_rate(claim: Statement, sources: Sequence[Statement]) -> str | None:
    """Catches "39 EUR a month" where the evidence gives that sum for a year."""
    periods = {period for each in sources for period in each.periods}
    if claim.rate and periods and claim.rate not in periods:
        return f"is given for each {min(periods)}, not each {claim.rate}"
    return None


def _misplaced(
    claim: Statement,
    change: _Change | None,
    sources: Sequence[Statement],
    known: Sequence[Statement],
    ours: Sequence[Statement],
) -> str | None:
    """What shows that a figure, though it is in the evidence, is there for something else."""
    displaced = change.displaced if change else ()
    lost = [e for e in displaced if not any(each.figure.restates(e.figure) for each in ours)]
    fit = max(map(claim.shared_with, sources), default=0)
    if lost and fit <= max(map(claim.shared_with, lost)) + _MIN_LEAD:
        return f"stands where the draft had {lost[0].figure.written}"
    rival = _rival(claim, known, ours) if sources and not claim.figure.is_loose else None
    if rival and claim.shared_with(rival) > fit + (_MIN_LEAD if change else _MIN_LEAD_IF_KEPT):
        return f"is given for something else; for this the evidence has {rival.figure.written}"
    if change and (count := _other_count(claim, known)):
        return f"stands where the evidence has {count.written} {count.counted}"
    return None


def _changes(
    draft: str, drafted: Sequence[Statement], edit: str, ours: Sequence[Statement]
) -> Iterator[tuple[Span, _Change]]:
    """Each figure that the edit has put in, by its span."""
    old, new = _tokens(draft, drafted), _tokens(edit, ours)
    keys = [[key for key, _ in side] for side in (old, new)]
    steps = SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes()
    removed = [e for tag, a, b, _, _ in steps if tag != "equal" for _, e in old[a:b] if e]
    for tag, start, end, our_start, our_end in steps:
        theirs = [each for _, each in old[start:end] if each]
        added = [each for _, each in new[our_start:our_end] if each and tag != "equal"]
        gone = [e for e in theirs if not any(each.figure.restates(e.figure) for each in added)]
        is_short = max(end - start, our_end - our_start) <= _SHORT_CHANGE
        for claim in added:
            if any(claim.figure.restates(each.figure) for each in theirs):
                continue
            here = [each for each in gone if _could_replace(claim.figure, each.figure, is_short)]
            # The words of a rewritten sentence seldom line up, so its figures are paired too.
            is_period = claim.figure.measure == "time"
            elsewhere = [
                each
                for each in removed
                if not (each.figure.is_loose or (claim.figure.is_loose and not is_period))
                and each.figure.measure == claim.figure.measure
                and not any(claim.figure.restates(other.figure) for other in removed)
            ]
            yield claim.figure.span, _Change(here or elsewhere, bool(here) and is_short)


def _tokens(text: str, statements: Sequence[Statement]) -> list[tuple[str, Statement | None]]:
    """The words and the figures, in order."""
    plain = blanked(text, (each.figure.span for each in statements), " ")
    tokens: list[tuple[int, str, Statement | None]] = [
        (each.start(), each[0].casefold(), None) for each in _WORD.finditer(plain)
    ]
    for each in statements:
        quantity = each.figure.quantity
        key = f"{quantity.value} {quantity.unit} {quantity.is_business_days} {quantity.is_negative}"
        tokens.append((quantity.span[0], key, each))
    return [(key, statement) for _, key, statement in sorted(tokens, key=lambda each: each[0])]


def _could_replace(ours: Figure, theirs: Figure, is_short: bool) -> bool:
    if theirs.is_loose and theirs.measure == "number":
        # "Once it ships" and "again" come and go with the wording, and "rinse twice" does not.
        counts_the_same = theirs.counted is not None and theirs.counted == ours.counted
        is_count = theirs.quantity.value != "1" or counts_the_same
        return is_short and ours.measure == "number" and is_count
    if is_short:
        return ours.quantity.kind == theirs.quantity.kind or not ours.is_loose or ours.is_day_name
    return ours.measure == theirs.measure and not (ours.is_loose and ours.measure == "number")


def _rival(
    claim: Statement, known: Sequence[Statement], ours: Sequence[Statement]
) -> Statement | None:
    """The different figure whose surroundings are most like the claim's."""
    figure = claim.figure
    beside = [each.figure for each in ours if each.sentence == claim.sentence]
    rivals = [
        each
        for each in known
        if each.figure.measure == figure.measure
        and (figure.measure != "money" or each.figure.quantity.unit == figure.quantity.unit)
        and not (each.figure.is_loose or any(other.restates(each.figure) for other in beside))
    ]
    return max(rivals, key=claim.shared_with, default=None)


def _other_count(claim: Statement, known: Sequence[Statement]) -> Figure | None:
    """Catches "eight characters" where the evidence only has "12 characters"."""
    figure = claim.figure
    if not figure.counted:
        return None
    counts = [each.figure for each in known if each.figure.counted == figure.counted]
    if not counts and figure.quantity.value != "1":
        # An order's "3 x Espresso" does not say what it counts, so it stands for any noun.
        counts = [e.figure for e in known if e.figure.counted == "x" and claim.shared_with(e)]
    exact = (each for each in counts if not each.is_loose)
    return None if any(map(figure.restates, counts)) else next(exact, None)


def _wrong_weekdays(
    edit: str, ours: Sequence[Statement], known: Sequence[Statement]
) -> Iterator[Finding]:
    """Catches "Monday 2 January" when that day is a Saturday."""
    for day, following in pairwise(each.figure for each in ours):
        is_joined = edit[day.span[1] : following.span[0]].strip(", ") in ("", "the")
        if day.quantity.value in WEEKDAYS and following.measure == "date" and is_joined:
            dates = [e.figure for e in known if following.restates(e.figure)]
            dates = [each for each in dates if each.quantity.value[0].isdigit()]
            if dates and not any(map(day.restates, dates)):
                yield Finding(day.span, f"{following.written} is not a {day.written}")
