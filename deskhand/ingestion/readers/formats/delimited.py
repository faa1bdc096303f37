"""Splits CSV and its relatives into cells, with the csv module."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from deskhand.ingestion.readers.input_file import MAX_ROW_LENGTH, TOO_LONG

DELIMITERS = (",", ";", "\t", "|")
MAX_COLUMNS = 2_000

_BAD_QUOTE = (
    "has a quote that is not closed, or text after a closing quote; "
    'put quotes around the whole cell, and write a quote inside it as ""'
)

csv.field_size_limit(MAX_ROW_LENGTH)


@dataclass(frozen=True)
class Cells:
    """One row of a table, before it is known which row is the header."""

    number: int
    values: list[Any]
    raw: str
    error: str | None = None


def split_rows(
    numbered: Iterable[tuple[int, str]], delimiter: str, width: int = MAX_COLUMNS
) -> Iterator[Cells]:
    """The lines that an unclosed quote swallows are read again, so only its own line is lost.

    A row that runs over several lines and past `width` cells has such a quote too.
    """
    unread, to_read_again = iter(numbered), deque[tuple[int, str]]()
    row_lines: list[tuple[int, str]] = []

    def next_line() -> str | None:
        if line := to_read_again.popleft() if to_read_again else next(unread, None):
            row_lines.append(line)
        return line[1] if line else None

    while True:
        row_lines.clear()
        lines = iter(next_line, None)
        try:
            values = next(
                csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            )
        except StopIteration:
            return
        except csv.Error:
            values = None
        number, first_line = row_lines[0]
        if len(first_line) > MAX_ROW_LENGTH:
            yield Cells(number, [], first_line, TOO_LONG)
        elif values is None or (len(row_lines) > 1 and any(values[width:])):
            to_read_again.extendleft(reversed(row_lines[1:]))
            yield Cells(number, [], first_line.removesuffix("\n"), _BAD_QUOTE)
        elif values:
            raw = "".join(line for _, line in row_lines).removesuffix("\n")
            yield Cells(number, [_strip_unless_quoted(value, raw) for value in values], raw)


def _strip_unless_quoted(value: str, raw: str) -> str:
    is_padded = value != value.strip()
    return value.strip() if is_padded and '"' + value.replace('"', '""') + '"' not in raw else value
