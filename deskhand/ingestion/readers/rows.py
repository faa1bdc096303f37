"""The one reader of rows, whether they come as CSV, TSV, xlsx, JSON or JSON Lines."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, TypeVar

from deskhand.domain.errors import InputError
from deskhand.handlers.intake.columns import Columns, Row, flattened, key_of
from deskhand.handlers.intake.envelopes import is_envelope, unwrap_object
from deskhand.handlers.intake.skipped_rows import Skipped, original_bytes, reason_for
from deskhand.ingestion.readers.formats.detection import detect_format
from deskhand.ingestion.readers.formats.json_values import JsonItem, read_json_file
from deskhand.ingestion.readers.formats.tables import delimited_rows, workbook_rows
from deskhand.ingestion.readers.input_file import InputFile

_Item = TypeVar("_Item")

_NOT_AN_OBJECT = 'is not a JSON object; write each row as {"name": value}'
_LIST_NAMES = ("data", "items", "results", "records", "rows", "entries", "value")
_KEY_SEARCH_ROWS = 100
_MAX_WRAPPERS = 3


class RowReader:
    """Each iteration streams the file anew, so a later row can settle how to read an earlier."""

    def __init__(self, source: InputFile, columns: Columns) -> None:
        self.source = source
        self.columns = columns

    @cached_property
    def format(self) -> str:
        return detect_format(self.source)

    def __iter__(self) -> Iterator[Row | Skipped]:
        if self.format == "json":
            return chain(self._with_keys_checked(self.objects()), self.source.encoding_notes())
        if self.format == "xlsx":
            return workbook_rows(self.source, self.columns)
        if self.format in ("pdf", "docx", "html"):
            kind = self.format.upper()
            raise self.source.error(f"is {kind}, not a table; export it as CSV, xlsx or JSON")
        return chain(delimited_rows(self.source, self.columns), self.source.encoding_notes())

    def readable(self) -> Iterator[Row]:
        return (row for row in self if isinstance(row, Row))

    def converted(self, convert: Callable[[Row], _Item | Skipped]) -> Iterator[_Item | Skipped]:
        return (convert_row(row, convert) for row in self)

    def objects(self) -> Iterator[Row | Skipped]:
        for item in read_json_file(self.source, partial(_is_list_name, columns=self.columns)):
            yield from json_rows(self.source.name, item, self.columns)

    def _with_keys_checked(self, rows: Iterator[Row | Skipped]) -> Iterator[Row | Skipped]:
        """A key that no row has is reported once for the file, not for every row."""
        first: list[Row | Skipped] = []
        keys: set[str] = set()
        names: dict[str, Any] = {}
        for row in islice(rows, _KEY_SEARCH_ROWS):
            first.append(row)
            if isinstance(row, Row):
                keys |= row.by_key.keys()
                names |= dict.fromkeys(row.values)
            if not any(self.columns.missing(keys)):
                break
        else:
            if names and all(isinstance(row, Row) for row in first):
                raise self.source.error(self.columns.describe_missing(names, keys))
        yield from chain(first, rows)


def convert_row(row: Row | Skipped, convert: Callable[[Row], _Item | Skipped]) -> _Item | Skipped:
    if isinstance(row, Skipped):
        return row
    try:
        return convert(row)
    except ValueError as error:
        return row.skipped(reason_for(error))


def json_rows(name: str, value: JsonItem, columns: Columns) -> Iterator[Row | Skipped]:
    place = f"{name}, {value.position}"
    if value.error or not isinstance(value.parsed, dict):
        reason = value.error or _NOT_AN_OBJECT
        yield Skipped(place, reason, original_bytes(value.raw))
    elif is_envelope(value.parsed):
        yield _enveloped_row(Row(place, value.parsed, value.raw, value.wrapper))
    elif wrapped := _unwrap(value.parsed, columns):
        items, surroundings = wrapped
        for number, item in enumerate(items, start=1):
            row = Row(
                f"{place}, item {number}", item, json.dumps(item), surroundings | {**value.wrapper}
            )
            yield row if isinstance(item, dict) else row.skipped(_NOT_AN_OBJECT)
    else:
        yield Row(place, value.parsed, value.raw, value.wrapper)


def _enveloped_row(row: Row) -> Row | Skipped:
    """A file may hold a topic's messages, as `deskhand tail` and Kafka's own tools print them."""
    try:
        unwrapped = unwrap_object(None, dict(row.values), {})
        mark = {"__deleted": True} if unwrapped.is_deletion else {}
        return replace(row, values=unwrapped.fields_with_tenant | mark)
    except InputError as error:
        return row.skipped(str(error))


def _unwrap(
    parsed: Mapping[str, Any], columns: Columns, depth: int = 1
) -> tuple[list[Any], dict[str, Any]] | None:
    """The rows in an object such as {"tickets": [...], "count": 2}, and its other members."""
    lists = [name for name, member in parsed.items() if _holds_rows(member)]
    inner = [name for name, member in parsed.items() if isinstance(member, dict)]
    named = [name for name in lists if key_of(name) in columns.list_keys]
    if not named and (not (lists or inner) or columns.describes_row(flattened(parsed))):
        return None
    if depth == 1 and (keyed := _keyed_rows(parsed, columns)):
        return keyed, {}

    def others(name: str) -> dict[str, Any]:
        return {key: member for key, member in parsed.items() if key != name}

    named = named or [name for name in lists if key_of(name) in _LIST_NAMES]
    named = named or [name for name in lists if parsed[name]]
    if len(named) == 1:
        return parsed[named[0]], others(named[0])
    for name in inner if depth < _MAX_WRAPPERS else ():
        if _is_list_name(name, columns) and (keyed := _keyed_rows(parsed[name], columns)):
            return keyed, others(name)
        if found := _unwrap(parsed[name], columns, depth + 1):
            return found[0], others(name) | found[1]
    if len(parsed) == len(inner) == 1 and columns.describes_row(flattened(parsed[inner[0]])):
        return [parsed[inner[0]]], {}
    return None


def _keyed_rows(parsed: Mapping[str, Any], columns: Columns) -> list[dict[str, Any]] | None:
    """The rows of an object that is keyed by id, such as {"u1": {…}, "u2": {…}}.

    Its members are objects with fields in common. A single one shows nothing, so its key must
    look like an id.
    """
    if not (parsed and columns.has("id") and all(isinstance(e, dict) for e in parsed.values())):
        return None
    if any(_is_list_name(name, columns) for name in parsed):
        return None
    uses = Counter(name for member in parsed.values() for name in member)
    if len(parsed) == 1:
        is_keyed = any(map(str.isdigit, next(iter(parsed))))
    else:
        is_keyed = 2 * max(uses.values(), default=0) > len(parsed)
    if not is_keyed:
        return None
    return [
        member if "id" in map(key_of, member) else {"id": key, **member}
        for key, member in parsed.items()
    ]


def _is_list_name(name: str, columns: Columns) -> bool:
    return key_of(name) in columns.list_keys or key_of(name) in _LIST_NAMES


def _holds_rows(member: Any) -> bool:
    return isinstance(member, list) and (not member or any(isinstance(i, dict) for i in member))
