"""Customers' records, such as orders and charges, with their text cells given types."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from deskhand.connectors.files.columns import Columns, Row, key_of, snake_case
from deskhand.connectors.files.dates import DateReader, looks_like_date, parse_moment
from deskhand.connectors.files.numbers import WrittenNumber, is_code, parse_number, simplest
from deskhand.connectors.files.options import ReadOptions
from deskhand.connectors.files.problems import Skipped, quoted
from deskhand.connectors.files.rows import Rows
from deskhand.connectors.files.source import STANDARD_INPUT, Source, open_source
from deskhand.connectors.files.tables import find_delimiter
from deskhand.connectors.files.values import (
    BOOLEANS,
    as_identifier,
    check_tenant,
    is_absent,
    tidy,
)
from deskhand.domain.base import digest, storable
from deskhand.domain.records import CUSTOMERS_KIND, Record

OWNER_NAMES = (
    "customer_id customer_number customer_no cust_id client_id user_id account_id customer"
)
UPDATED_NAMES = "updated_at updated last_updated modified_at last_modified"

_KIND = re.compile(r"[a-z][a-z0-9_]{0,62}")
_COPY_NUMBER = re.compile(r" \(\d+\)$")
_TEXT_COLUMN = re.compile(
    r"(?:^|_)(?:id|ids|uuid|number|no|nr|code|zip|zipcode|postcode|plz|phone|telephone|mobile|fax"
    r"|sku|ean|upc|isbn|iban|ref|reference|version|serial|tracking|last_?4|name|address|street"
    r"|country|region|language|locale)$"
)
_TIME_COLUMN = re.compile(r"(?:^|_)(?:at|on|date|timestamp|created|updated|since|until)$|^date_")


def read_records(
    path: Path, options: ReadOptions, kind: str | None = None
) -> Iterator[Record | Skipped]:
    with open_source(path, options.encoding) as source:
        kind = _kind(source, kind)
        rows = Rows(source, _columns(kind, options))
        yield from rows.converted(_RecordReader(rows, options, kind).read)


def _kind(source: Source, given: str | None) -> str:
    stem = "" if source.path == STANDARD_INPUT else source.unpacked_name.stem
    kind = snake_case(given or _COPY_NUMBER.sub("", stem))
    if not _KIND.fullmatch(kind):
        raise source.fault("say what its rows are, in English letters, as in --kind orders")
    return CUSTOMERS_KIND if kind == "customer" else kind


def _columns(kind: str, options: ReadOptions) -> Columns:
    """--column also renames, so `total=Betrag` gives playbooks a `total`."""
    singulars = (re.sub("ies$", "y", kind), kind.removesuffix("s"), kind.removesuffix("es"))
    ids = " ".join(f"{one}_{end}" for end in ("id", "number", "no") for one in singulars)
    is_customers = kind == CUSTOMERS_KIND
    aliases = {snake_case(name): "" for name in options.columns} | {
        "id": f"customer_id id {OWNER_NAMES}" if is_customers else f"id {ids}",
        "customer_id": OWNER_NAMES,
        "updated_at": UPDATED_NAMES,
    }
    required = [("id",)] if is_customers else [("id",), ("customer_id",)]
    return Columns(aliases, options.columns, required, [kind])


@dataclass
class _Column:
    """What a pass over the whole file shows, so that a column has one type."""

    decimal_commas: set[bool] = field(default_factory=set)
    has_codes: bool = False
    only_booleans: bool = True

    def observe(self, text: str) -> None:
        self.has_codes = self.has_codes or is_code(text)
        self.only_booleans = self.only_booleans and text.lower() in BOOLEANS
        if (number := parse_number(text)) and number.decimal_comma is not None:
            self.decimal_commas.add(number.decimal_comma)


class _RecordReader:
    def __init__(self, rows: Rows, options: ReadOptions, kind: str) -> None:
        self._columns = rows.columns
        self._options = options
        self._kind = kind
        self._dates = DateReader(options.day_first, lambda: map(_opened, rows.readable()))
        self._renamed = {key_of(header): name for name, header in rows.columns.named.items()}
        self._seen: dict[str, int] = {}
        self._profile: dict[str, _Column] = defaultdict(_Column)
        for row in rows.readable():
            for name, value in _opened(row).values.items():
                if isinstance(value, str) and not (_is_text(name) or is_absent(value)):
                    self._profile[name].observe(tidy(value))
        self._in_file = {mark for c in self._profile.values() for mark in c.decimal_commas}
        # Where commas separate the cells, or in JSON, 1.250 is one and a quarter.
        self._point_is_usual = rows.format == "json" or (
            rows.format == "text" and find_delimiter(rows.source, rows.columns) == ","
        )

    def read(self, row: Row) -> Record | Skipped:
        row = _opened(row)
        check_tenant(row, self._options.tenant)
        record_id = self._identifier(row, "id")
        is_customer = self._kind == CUSTOMERS_KIND
        record = Record(
            kind=self._kind,
            id=record_id,
            customer_id=record_id if is_customer else self._identifier(row, "customer_id"),
            values=self._values(row) | {"id": record_id},
            updated_at=self._dates.instant(row, self._columns.key("updated_at", row.by_key)),
        )
        fingerprint = hash(digest(record.customer_id, record.values))
        if record.id not in self._seen:
            self._seen[record.id] = fingerprint
            return record
        if self._seen[record.id] == fingerprint:
            return row.skipped("repeats an earlier row", harmless=True)
        raise ValueError(
            f"has the id {quoted(record.id)} of an earlier, different row; "
            "remove one, or name a column that tells them apart with --column id=HEADER"
        )

    def _identifier(self, row: Row, name: str) -> str:
        if found := as_identifier(self._columns.get(row, name), name):
            return found
        raise ValueError(f"has no `{name}`; fill it in, or name it with --column {name}=HEADER")

    def _values(self, row: Row) -> dict[str, Any]:
        values: dict[str, Any] = {}
        currencies = set()
        for header, value in row.values.items():
            name = self._renamed.get(key_of(header)) or snake_case(header)
            if name in self._columns.named and key_of(header) not in self._renamed:
                name = f"original_{name}"
            typed = self._typed(row, header, name, value)
            if isinstance(typed, WrittenNumber):
                currencies.add(typed.currency)
                typed = typed.value(self._decimal_comma(header, typed))
            values[name] = typed
        return _with_currency(values, currencies - {None})

    def _typed(self, row: Row, header: str, name: str, value: Any) -> Any:
        if is_absent(value):
            return None
        if isinstance(value, list | dict):
            return _nested(storable(value))
        if isinstance(value, bool):
            return value
        is_owner = key_of(header) == self._columns.key("customer_id", row.by_key)
        if _is_text(name) or _is_text(header) or is_owner:
            return as_identifier(value, name) if name.endswith("id") else tidy(str(value))
        if looks_like_date(value) or (_TIME_COLUMN.search(name) and _counts_time(value)):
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


@lru_cache(maxsize=4096)
def _is_text(header: str) -> bool:
    return _TEXT_COLUMN.search(snake_case(header)) is not None


def _counts_time(value: Any) -> bool:
    """Whether a number in a column like `created` is a time stamp and not, say, a year."""
    try:
        return bool(parse_moment(value, day_first=True))
    except ValueError:
        return False


def _opened(row: Row) -> Row:
    """A message of the records topic keeps its columns under `values`."""
    inner = row.values.get("values")
    if not isinstance(inner, dict):
        return row
    outer = {name: value for name, value in row.values.items() if name not in ("values", "kind")}
    return replace(row, values=inner | outer)


def _nested(value: Any) -> Any:
    if isinstance(value, dict):
        return {snake_case(name) or name: _nested(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_nested(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _with_currency(values: dict[str, Any], written: set[str | None]) -> dict[str, Any]:
    """A sign beside an amount moves to `currency`, so that it is not lost."""
    stated = values.get("currency")
    codes = {str(code).upper() for code in (*written, stated) if code and str(code).isalpha()}
    if len(written) > 1 or (written and len(codes) > 1):
        raise ValueError("has amounts in different currencies; give each a column for its own")
    return values | {"currency": written.pop()} if written and not stated else values
