"""Gives the text cells of a record their types: numbers, dates, booleans or text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from deskhand.domain.base import storable
from deskhand.handlers.intake.cell_values import BOOLEANS, as_identifier, is_absent, tidy
from deskhand.handlers.intake.columns import Row, key_of, snake_case
from deskhand.handlers.intake.dates import DateReader, looks_like_date, parse_moment, serial_number
from deskhand.ingestion.readers.numbers import WrittenNumber, is_code, parse_number, simplest
from deskhand.ingestion.readers.options import ReadOptions

_TEXT_COLUMN = re.compile(
    r"(?:^|_)(?:id|ids|uuid|number|no|nr|code|zip|zipcode|postcode|plz|phone|telephone|mobile|fax"
    r"|sku|ean|upc|isbn|iban|ref|reference|version|serial|tracking|last_?4|name|address|street"
    r"|country|region|language|locale)$"
)
_TIME_COLUMN = re.compile(
    r"(?:^|_)(?:at|on|date|timestamp|created|updated|since|until|eta)$|^date_"
)
_NEARBY_DAYS = 2 * 366


@dataclass
class _ColumnProfile:
    """What a pass over the whole file shows, so that a column has one type."""

    decimal_commas: set[bool] = field(default_factory=set)
    has_codes: bool = False
    only_booleans: bool = True
    is_serial_date: bool | None = None
    """Each number is close to a date in its row that a spreadsheet wrote as a number too."""

    def compare_with_dates(self, value: Any, serials: list[float]) -> None:
        if self.is_serial_date is not False and (serials or self.is_serial_date is None):
            day = serial_number(value)
            is_near = day and any(abs(day - each) <= _NEARBY_DAYS for each in serials)
            self.is_serial_date = bool(is_near)

    def observe(self, text: str) -> None:
        self.has_codes = self.has_codes or is_code(text)
        self.only_booleans = self.only_booleans and text.lower() in BOOLEANS
        if (number := parse_number(text)) and number.decimal_comma is not None:
            self.decimal_commas.add(number.decimal_comma)


class CellTyper:
    """Reads all the rows first, since a cell's type can depend on the rest of its column."""

    def __init__(
        self, rows: Iterable[Row], dates: DateReader, options: ReadOptions, point_is_usual: bool
    ) -> None:
        self._options = options
        self._point_is_usual = point_is_usual
        self._dates = dates
        self._named = {snake_case(name): header for name, header in options.columns.items()}
        self._renamed = {key_of(header): name for name, header in self._named.items()}
        self._profile: dict[str, _ColumnProfile] = defaultdict(_ColumnProfile)
        for row in rows:
            self._observe(row)
        self._in_file = {mark for c in self._profile.values() for mark in c.decimal_commas}
        self.inferred_dates = {name for name, c in self._profile.items() if c.is_serial_date}

    def renamed(self, header: str) -> str | None:
        """The name that --column gives this header, if any."""
        return self._renamed.get(key_of(header))

    def _name(self, header: str) -> str:
        return self.renamed(header) or snake_case(header)

    def values(self, row: Row, owner_key: str | None) -> dict[str, Any]:
        values: dict[str, Any] = {}
        currencies = set()
        for header, value in row.values.items():
            name = self._name(header)
            if name in self._named and key_of(header) not in self._renamed:
                name = f"original_{name}"
            typed = self._typed(row, header, name, value, key_of(header) == owner_key)
            if isinstance(typed, WrittenNumber):
                currencies.add(typed.currency)
                typed = typed.value(self._decimal_comma(header, typed))
            values[name] = typed
        return _with_currency(values, currencies - {None})

    def _observe(self, row: Row) -> None:
        cells = {n: v for n, v in row.values.items() if not (_is_text_column(n) or is_absent(v))}
        dated = {name for name in cells if is_time_column(self._name(name))}
        serials = [day for name in dated if (day := serial_number(cells[name]))]
        for name, value in cells.items():
            if isinstance(value, str):
                self._profile[name].observe(tidy(value))
            if name not in dated:
                self._profile[name].compare_with_dates(value, serials)

    def _typed(self, row: Row, header: str, name: str, value: Any, is_owner: bool) -> Any:
        if is_absent(value):
            return None
        if isinstance(value, list | dict):
            return _nested(storable(value))
        if isinstance(value, bool):
            return value
        if _is_text_column(name) or _is_text_column(header) or is_owner:
            return as_identifier(value, name) if name.endswith("id") else tidy(str(value))
        is_time = is_time_column(name) or header in self.inferred_dates
        if looks_like_date(value) or (is_time and _is_timestamp(value)):
            moment = self._dates.read(row, key_of(header))
            return moment and moment.isoformat()
        if not isinstance(value, str):
            return simplest(value)
        text, column = tidy(value), self._profile[header]
        if column.only_booleans or text.lower() in ("true", "false"):
            return BOOLEANS[text.lower()]
        return text if column.has_codes else parse_number(text) or text

    def _decimal_comma(self, header: str, number: WrittenNumber) -> bool | None:
        if self._options.decimal_comma is not None:
            return self._options.decimal_comma
        shown = self._profile[header].decimal_commas or self._in_file
        if not shown and self._point_is_usual and "," not in number.text:
            return False
        return next(iter(shown)) if len(shown) == 1 else None


def is_time_column(name: str) -> bool:
    return _TIME_COLUMN.search(name) is not None


@lru_cache(maxsize=4096)
def _is_text_column(header: str) -> bool:
    return _TEXT_COLUMN.search(snake_case(header)) is not None


def _is_timestamp(value: Any) -> bool:
    """Whether a number in a column like `created` is a time stamp and not, say, a year."""
    try:
        return bool(parse_moment(value, day_first=True))
    except ValueError:
        return False


def _nested(value: Any) -> Any:
    if isinstance(value, dict):
        renamed = {_nested_name(name, item): item for name, item in value.items()}
        # Names that differ only in spelling keep it, so that neither value is lost.
        whole = renamed if len(renamed) == len(value) else value
        return {name: _nested(item) for name, item in whole.items()}
    if isinstance(value, list):
        return [_nested(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _nested_name(name: str, item: Any) -> str:
    """An id that keys its own row, as in {"SKU-1": {"sku": "SKU-1"}}, is a value and stays."""
    is_id = isinstance(item, dict) and name in item.values() and any(map(str.isdigit, name))
    return name if is_id else snake_case(name) or name


def _with_currency(values: dict[str, Any], written: set[str | None]) -> dict[str, Any]:
    """A sign beside an amount moves to `currency`, so that it is not lost."""
    stated = values.get("currency")
    codes = {str(code).upper() for code in (*written, stated) if code and str(code).isalpha()}
    if len(written) > 1 or (written and len(codes) > 1):
        raise ValueError("has amounts in different currencies; give each a column for its own")
    return values | {"currency": written.pop()} if written and not stated else values
