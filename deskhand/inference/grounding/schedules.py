"""Checks days and hours against a record's weekly schedule."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from deskhand.inference.grounding.findings import Finding
from deskhand.inference.grounding.records import RecordField
from deskhand.inference.grounding.tokens import Sentence
from deskhand.text.months import WEEKDAYS
from deskhand.text.quantities import find_quantities

_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?-i:Mon|Tues?|Wed|Thu|Fri|Sat|Sun))\b"
_DAYS = re.compile(
    rf"\b(?:(?P<first>{_DAY})(?: ?(?:[-–]|to|through|thru|until) ?(?P<last>{_DAY}))?"
    r"|(?P<weekdays>weekdays?)|(?P<weekend>weekends?)"
    r"|daily|(?:every|each) ?day|(?:seven|7) days a week|all week)",
    re.IGNORECASE,
)
_SHORT_NAMES = [day[:3] for day in WEEKDAYS]
_CLOSED = re.compile(r"\b(?:(?<!not )closed|except|not open)\b", re.IGNORECASE)
_OPEN = re.compile(r"\b(?:open|operat|hours|not closed)", re.IGNORECASE)
_EXCEPTION = re.compile(r"\b(?:except|extended|other|remaining|rest|most|var(?:y|ies))", re.I)
_CLAUSE_BOUNDARY = re.compile(r"[,;]|\b(?:and|but|with|while)\b")
_MIDNIGHT = "00:00"

Week = dict[int, set[str]]
"""The times at which each open day starts and ends."""


@dataclass
class _Entry:
    """Days, with the hours that a sentence gives for them."""

    days: list[int] = field(default_factory=list)
    times: list[str] = field(default_factory=list)


def weeks(fields: Sequence[RecordField]) -> list[Week]:
    """One for each object whose keys are days of the week and whose values hold times."""
    found: dict[str, Week] = {}
    for each in fields:
        if isinstance(each.value, str) and each.name in (*WEEKDAYS, *_SHORT_NAMES):
            times = {_clock(f.value) for f in find_quantities(each.value) if f.kind == "time"}
            if times:
                week = found.setdefault(each.group, {})
                week.setdefault(_SHORT_NAMES.index(each.name[:3]), set()).update(times)
    return list(found.values())


def schedule_findings(claim: Sentence, schedules: Sequence[Week]) -> Iterator[Finding]:
    entries = _entries(claim.text) if schedules else []
    problems = [next(_problems(entries, week, claim.text), None) for week in schedules]
    if all(problems) and problems and problems[0]:
        yield Finding(claim.span, problems[0])


def _problems(entries: Sequence[_Entry], week: Week, text: str) -> Iterator[str]:
    for entry in entries:
        # Days named apart are exceptions to a wider statement.
        apart = {d for other in entries if len(other.days) < len(entry.days) for d in other.days}
        if len(entry.days) == len(WEEKDAYS) and not apart and _EXCEPTION.search(text):
            continue
        for day in sorted(set(entry.days) - apart):
            name, hours = WEEKDAYS[day].title(), week.get(day, set())
            if entry.times == ["closed"]:
                wrong = bool(hours - {_MIDNIGHT})
            elif entry.times:
                wrong = not hours.issuperset(set(entry.times) - {"closed"})
            else:
                wrong = not hours and bool(_OPEN.search(text))
            if wrong:
                yield f"the record has {' to '.join(sorted(hours)) or 'no hours'} for {name}"


def _entries(text: str) -> list[_Entry]:
    """Pairs each run of days with the run of times next to it, whichever comes first."""
    marks: list[tuple[int, int, list[int] | str]] = [
        *((*match.span(), _days(match)) for match in _DAYS.finditer(text)),
        *((*match.span(), "closed") for match in _CLOSED.finditer(text)),
        *(
            (*each.span, _clock(each.value))
            for each in find_quantities(text)
            if each.kind == "time"
        ),
    ]
    entries, previous_end, after_days = [_Entry()], 0, False
    for start, end, mark in sorted(marks, key=lambda each: each[:2]):
        entry, is_days = entries[-1], isinstance(mark, list)
        parted = bool(_CLAUSE_BOUNDARY.search(text, previous_end, start))
        complete = entry.days and entry.times
        summed_up = len(entry.days) == len(WEEKDAYS) and (is_days or mark == "closed")
        new_hours = parted and (mark == "closed" or (after_days and start - previous_end > 12))
        if summed_up and is_days and not after_days and not parted:
            # In "daily, 7 am to 3 pm on weekdays" the hours go with the days after them.
            entries.append(_Entry(times=entry.times))
            entry.times, entry = [], entries[-1]
        elif (complete and is_days != after_days) or summed_up or (new_hours and not is_days):
            entries.append(entry := _Entry())
        if isinstance(mark, list):
            entry.days += mark
        else:
            entry.times.append(mark)
        previous_end, after_days = end, is_days
    return entries


def _days(match: re.Match[str]) -> list[int]:
    if match["first"]:
        first = _SHORT_NAMES.index(match["first"][:3].lower())
        last = _SHORT_NAMES.index((match["last"] or match["first"])[:3].lower())
        return [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return [5, 6] if match["weekend"] else list(range(5 if match["weekdays"] else 7))


def _clock(time: str) -> str:
    return _MIDNIGHT if time == "24:00" else time
