"""Dates and times in their usual spellings. The order of day and month is never guessed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from dateutil import parser

from deskhand.domain.errors import InputError
from deskhand.handlers.intake.cell_values import is_absent
from deskhand.handlers.intake.columns import Row
from deskhand.handlers.intake.skipped_rows import quoted
from deskhand.text.months import ENGLISH_MONTH

_MAX_LENGTH = 64
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_MONTH = rf"{ENGLISH_MONTH}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
# dateutil finds a date in almost anything, such as "12", so only these shapes are given to it.
_MOMENT = re.compile(
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?"
    r"|(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?:\d{4}|(?<=/)\d\d)"
    rf"|{_WEEKDAY}(?P<named>{_DAY}[-/ ]{_MONTH},?[-/ ](?:\d{{4}}|\d\d)|{_MONTH} {_DAY},? \d{{4}}))"
    r"(?:(?:T|,? (?:at )?|:)(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?)"
    r" ?(?P<zone>[a-z]{1,5})? ?(?P<offset>[-+]\d\d?(?::?\d\d)?)?(?: \(?[a-z]{3,5}\)?)?)?",
    re.IGNORECASE | re.ASCII,
)
_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d+)?", re.ASCII)
# CST, IST and BST each name several zones, so they are left out.
_ZONE_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9}


class AmbiguousDateError(ValueError):
    """The value is a date, but more than one."""


class _FixedCentury(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As POSIX does. dateutil's own rule moves with the clock, which would upset a replay."""
        return year if century_specified or year > 99 else year + (2000 if year < 69 else 1900)


_PARSER = parser.parser(_FixedCentury())


def _match(value: Any) -> re.Match[str] | None:
    if isinstance(value, date):  # TOML has dates of its own.
        value = value.isoformat()
    if not isinstance(value, str) or len(value) > _MAX_LENGTH:
        return None
    return _MOMENT.fullmatch(" ".join(unicodedata.normalize("NFKC", value).split()))


def looks_like_date(value: Any) -> bool:
    return _match(value) is not None


def parse_moment(value: Any, day_first: bool | None) -> date | datetime:
    """A date, or a time in UTC. A number counts from 1970, or in days as spreadsheets do."""
    try:
        if match := _match(value):
            return _parse(match, day_first)
        if _NUMBER.fullmatch(text := str(value).strip()):
            return _from_number(text.replace(",", "."))
    except AmbiguousDateError:
        raise
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{quoted(value)} is not a date; write it like 2025-01-31 14:30 +01:00")


def serial_number(value: Any) -> float | None:
    """The value, if it is a number that a spreadsheet may have written for a date."""
    if isinstance(value, list | dict) or not _NUMBER.fullmatch(text := str(value).strip()):
        return None
    number = float(text.replace(",", "."))
    return number if 20_000 <= number < 80_000 else None


def as_instant(moment: date) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time(), UTC)


def _parse(match: re.Match[str], day_first: bool | None) -> date | datetime:
    if match["first"] and day_first is None:
        day_first = _order_shown(match)
        if day_first is None and int(match["first"]) != int(match["second"]):
            raise AmbiguousDateError(
                f"{quoted(match[0])} may have the day or the month first; "
                "write it like 2025-01-31, or say which with --day-first or --month-first"
            )
    text = match["named"] or match["day"]
    if match["clock"]:
        text += f" {match['clock']} {_utc_offset(match)}"
    is_day_first = bool(day_first if match["first"] else match["named"])
    moment = _PARSER.parse(text, dayfirst=is_day_first)
    # dateutil reorders the numbers of a date that is impossible in the order that it was given.
    if match["first"] and moment.day != int(match["first" if day_first else "second"]):
        raise ValueError(text)
    return moment.astimezone(UTC) if match["clock"] else moment.date()


def _order_shown(match: re.Match[str]) -> bool | None:
    if int(match["second"]) > 12:
        return False
    # Nobody writes the month first with points.
    return True if int(match["first"]) > 12 or match["mark"] == "." else None


def _utc_offset(match: re.Match[str]) -> str:
    """Without the zone's name, since dateutil reads GMT+2 as two hours behind."""
    zone = (match["zone"] or "UTC").upper()
    if not match["offset"] and zone not in _ZONE_HOURS:
        raise AmbiguousDateError(f"the time zone {zone} is unclear; write an offset like +01:00")
    return match["offset"] or f"{_ZONE_HOURS[zone]:+}"


def _from_number(text: str) -> date | datetime:
    number = float(text)
    if len(text) == 8 and text.isdecimal():
        return date.fromisoformat(text)
    if serial_number(text):
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        return moment.date() if number.is_integer() else moment
    for per_second in (1, 10**3, 10**6, 10**9):
        if 3e8 <= number / per_second < 5e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(text)


class DateReader:
    """Reads the dates of one file, where 31/01/2025 in any row settles 01/02/2025 in all."""

    def __init__(self, day_first: bool | None, rows: Callable[[], Iterable[Row]]) -> None:
        self._day_first = day_first
        self._rows = rows

    def read(self, row: Row, key: str | None) -> date | datetime | None:
        value = row.by_key.get(key) if key else None
        if key is None or is_absent(value):
            return None
        try:
            return parse_moment(value, self._day_first)
        except AmbiguousDateError as error:
            match = _match(value)
            if not match or not match["first"] or _order_shown(match) is not None:
                raise
            in_file = set().union(*self._orders.values()) - {None}
            shown = (self._orders[key] - {None}) or in_file
            if len(shown) == 1:
                return parse_moment(value, shown.pop())
            if self._orders[key]:
                raise
            # No date of the column can be read, so the whole file is refused, not each row.
            raise InputError(f"{row.place}: {error}") from error

    def instant(self, row: Row, key: str | None) -> datetime | None:
        moment = self.read(row, key)
        return as_instant(moment) if moment else None

    @cached_property
    def _orders(self) -> dict[str, set[bool | None]]:
        """By column, whether its clear dates have the day first; None for other spellings."""
        orders: dict[str, set[bool | None]] = defaultdict(set)
        for row in self._rows():
            for key, value in row.by_key.items():
                if match := _match(value):
                    order = _order_shown(match) if match["first"] else None
                    if order is not None or not match["first"]:
                        orders[key].add(order)
        return orders
