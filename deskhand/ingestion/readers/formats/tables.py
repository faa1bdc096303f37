"""Turns the cells of a CSV file or a sheet into rows, wherever its header is."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from deskhand.handlers.intake.columns import Columns, Row, is_blank, key_of
from deskhand.handlers.intake.skipped_rows import Skipped, original_bytes, quoted
from deskhand.ingestion.readers.formats.delimited import DELIMITERS, MAX_COLUMNS, Cells, split_rows
from deskhand.ingestion.readers.formats.xlsx import read_sheets
from deskhand.ingestion.readers.input_file import UNDECODABLE, InputFile, is_undecodable

HEADER_SEARCH_ROWS = 30

_UNIT_SEPARATOR = "\x1f"
_FENCE = re.compile(r"```\w*")
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class _Header:
    number: int
    """The row that it stands in, or 0 in a table that has none."""
    names: list[str]
    fields: int
    title: str = ""


def find_delimiter(source: InputFile, columns: Columns) -> str:
    """The delimiter under which most of the header is recognised."""

    def score(delimiter: str) -> tuple[int, int]:
        rows = _first_rows(split_rows(enumerate(io.StringIO(source.head), 1), delimiter))
        header = _find_header(rows, columns)
        if header and header.number:
            return header.fields, len(header.names)
        return 0, _usual_width(rows)

    return max(DELIMITERS, key=score)


def has_header(source: InputFile, columns: Columns) -> bool:
    """Whether the first line names two fields, which prose does not."""
    first = split_rows(islice(source.lines(), 1), find_delimiter(source, columns))
    header = _find_header(list(first), columns)
    return header is not None and header.fields > 1


def delimited_rows(source: InputFile, columns: Columns) -> Iterator[Row | Skipped]:
    delimiter = find_delimiter(source, columns)
    first = _first_rows(split_rows(source.lines(), delimiter))
    if not first:
        raise source.error("is empty; export it again")
    header = _find_header(first, columns)
    if header is None:
        raise source.error(_why_no_header(first, columns))
    _check_names(source, header, columns)
    # With one column there is nothing to separate, so a comma is part of the text.
    if len(header.names) == 1 and header.number:
        delimiter = _UNIT_SEPARATOR
    rows = split_rows(source.lines(), delimiter, len(header.names))
    yield from _rows_under(header, rows, f"{source.name}, line", {}, ragged=False)


def workbook_rows(source: InputFile, columns: Columns) -> Iterator[Row | Skipped]:
    """The rows of every visible sheet that has the columns."""
    skipped: list[Skipped] = []
    found = False
    for sheet in read_sheets(source):
        place = f"{source.name}, sheet {sheet.name}"
        first = _first_rows(sheet.rows)
        header = _find_header(first, columns)
        if sheet.hidden:
            skipped.append(Skipped(place, "is a hidden sheet", harmless=True))
        elif header:
            found = True
            _check_names(source, header, columns)
            rows = chain(first, sheet.rows)
            yield from _rows_under(header, rows, f"{place}, row", {"sheet": sheet.name}, True)
        elif first:
            skipped.append(Skipped(place, _why_no_header(first, columns), harmless=True))
    if not found:
        raise source.error(skipped[0].reason if skipped else "is empty; export it again")
    yield from skipped


def _is_filler(cells: Cells) -> bool:
    return not cells.error and (
        all(map(is_blank, cells.values)) or bool(_FENCE.fullmatch(cells.raw.strip()))
    )


def _first_rows(rows: Iterable[Cells]) -> list[Cells]:
    return list(islice((cells for cells in rows if not _is_filler(cells)), HEADER_SEARCH_ROWS))


def _names(cells: Cells) -> list[str]:
    names = [str(value).strip() for value in cells.values[:MAX_COLUMNS]]
    while names and not names[-1]:
        names.pop()
    return names


def _usual_width(rows: list[Cells]) -> int:
    widths = Counter(len(cells.values) for cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_header(rows: list[Cells], columns: Columns) -> _Header | None:
    if columns.named and all(header.isdecimal() for header in columns.named.values()):
        numbers = [str(number + 1) for number in range(_usual_width(rows))]
        if not any(columns.missing(numbers)):
            return _Header(0, numbers, len(columns.named))
    best = None
    for position, cells in enumerate(rows):
        names = _names(cells)
        keys = {key_of(name[:200]) for name in names}
        fields = len(columns.used(keys))
        if any(columns.missing(keys)) or (best and fields <= best.fields):
            continue
        if not _is_data(names, fields, rows[:position]):
            title = "\n".join(" ".join(_names(above)) for above in rows[:position])
            best = _Header(cells.number, names, fields, title)
    return best


def _is_data(names: list[str], fields: int, above: list[Cells]) -> bool:
    """Under a header of unknown names, a row like `7,question,email` must not pass for one."""
    if not any(sum(map(bool, _names(cells))) >= len(names) > 1 for cells in above):
        return False
    return fields < 2 or any(name and not _LETTER.search(name) for name in names)


def _why_no_header(rows: list[Cells], columns: Columns) -> str:
    def similarity(names: list[str]) -> tuple[int, bool]:
        known = len(columns.used({key_of(name[:200]) for name in names}))
        return known, len(names) == _usual_width(rows)

    if any(is_undecodable(cells.raw) for cells in rows[:1]):
        return UNDECODABLE
    likeliest = max(map(_names, rows), key=similarity)
    return f"{columns.describe_missing(likeliest)}, or by its number if there is no header row"


def _check_names(source: InputFile, header: _Header, columns: Columns) -> None:
    counts = Counter(map(key_of, header.names))
    for name in header.names:
        if counts[key_of(name)] > 1 and key_of(name) in columns.used(counts):
            raise source.error(f"two columns are named {quoted(name)}; rename or remove one")


def _distinct(names: list[str]) -> list[str]:
    """A column with no name, or another's, is named after its position."""
    distinct: dict[str, str] = {}
    for position, name in enumerate(names, start=1):
        while not key_of(name) or key_of(name) in distinct:
            name = f"{name if key_of(name) else 'column'} {position}"
        distinct[key_of(name)] = name
    return list(distinct.values())


def _rows_under(
    header: _Header, rows: Iterable[Cells], where: str, context: dict[str, str], ragged: bool
) -> Iterator[Row | Skipped]:
    """`ragged` rows come from a sheet, where a cell cannot slip into the next column."""
    names = _distinct(header.names)
    unnamed = [name for name, given in zip(names, header.names, strict=True) if not given]
    surroundings = context | ({"heading": header.title} if header.title else {})
    for cells in rows:
        if cells.number <= header.number or _is_filler(cells):
            continue
        if len(names) > 1 and cells.values[: len(names)] == header.names:
            continue
        place = f"{where} {cells.number}"
        if _is_total(cells):
            yield Skipped(place, "is a row of totals", original_bytes(cells.raw), harmless=True)
        elif error := _row_error(cells, len(names), ragged):
            yield Skipped(place, error, original_bytes(cells.raw))
        else:
            yield Row(place, _by_name(cells.values, names, unnamed), cells.raw, surroundings)


def _by_name(cells: list[Any], names: list[str], unnamed: list[str]) -> dict[str, Any]:
    """A cell under no name counts only if something is written in it."""
    values = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    for name in unnamed:
        if is_blank(values[name]):
            del values[name]
    beyond = enumerate(cells[len(names) :], start=len(names) + 1)
    return {f"column {number}": cell for number, cell in beyond if not is_blank(cell)} | values


def _is_total(cells: Cells) -> bool:
    if len(cells.values) < 2:
        return False
    label, *others = (str(value) for value in cells.values)
    return bool(_TOTAL.fullmatch(label)) and not any(map(_LETTER.search, others))


def _row_error(cells: Cells, width: int, ragged: bool) -> str | None:
    if cells.error or ragged:
        return cells.error
    if is_undecodable(cells.raw):
        return UNDECODABLE
    if len(cells.values) < width or not all(map(is_blank, cells.values[width:])):
        return (
            f"has {len(cells.values)} cells where the header has {width}; give every column a "
            "cell, and put quotes around one that holds a separator or a line break"
        )
    return None
