"""Splits CSV and its relatives into cells.

The csv module cannot resume inside what an unclosed quote swallowed, so one typo would cost the
rest of the file. Here it costs one line.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from deskhand.ingestion.readers.input_file import MAX_ROW_LENGTH, TOO_LONG

DELIMITERS = (",", ";", "\t", "|")
MAX_COLUMNS = 2_000

_OPENING = re.compile(r' *+"')
_QUOTED = re.compile(r'(?:[^"]++|"")*+')
_SPACES = re.compile(r" *+")
_UNCLOSED = 'a quote is not closed; close it, and write a quote inside a cell as ""'


@dataclass(frozen=True)
class Cells:
    """One row of a table, before it is known which row is the header."""

    number: int
    values: list[Any]
    raw: str
    fault: str | None = None


class _UnclosedQuoteError(Exception):
    pass


class _Lines:
    """Lines that can be read again after a row turns out to be broken."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = iter(lines)
        self._returned: deque[tuple[int, str]] = deque()
        self.taken: list[tuple[int, str]] = []
        self._length = 0

    def start_row(self) -> str | None:
        self.taken, self._length = [], 0
        return self.more()

    def more(self) -> str | None:
        if self._length > MAX_ROW_LENGTH:
            return None
        line = self._returned.popleft() if self._returned else next(self._lines, None)
        if line is None:
            return None
        self.taken.append(line)
        self._length += len(line[1])
        return line[1].removesuffix("\n")

    def keep_first_only(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def split_rows(
    numbered: Iterable[tuple[int, str]], delimiter: str, width: int = MAX_COLUMNS
) -> Iterator[Cells]:
    """A row that runs over several lines and past `width` cells has an unclosed quote."""
    lines = _Lines(numbered)
    while (line := lines.start_row()) is not None:
        if not line:
            continue
        values: list[str] = []
        fault = TOO_LONG if len(line) > MAX_ROW_LENGTH else None
        try:
            values = [] if fault else _split(line, lines, delimiter, width)
        except _UnclosedQuoteError:
            lines.keep_first_only()
            fault = _UNCLOSED
        raw = "".join(text for _, text in lines.taken).removesuffix("\n")
        yield Cells(lines.taken[0][0], values, raw, fault)


def _split(line: str, lines: _Lines, delimiter: str, width: int) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    cells: list[str] = []
    position = 0
    while position <= len(line):
        opening = _OPENING.match(line, position)
        found = _quoted_cell(line, opening.end(), lines, delimiter) if opening else None
        if found:
            cell, line, end = found
        else:
            end = line.find(delimiter, position)
            end = len(line) if end < 0 else end
            cell = line[position:end].strip()
        cells.append(cell)
        position = end + 1
        if cell and len(cells) > width and len(lines.taken) > 1:
            raise _UnclosedQuoteError
    return cells


def _quoted_cell(
    line: str, start: int, lines: _Lines, delimiter: str
) -> tuple[str, str, int] | None:
    """The cell, its last line and its end there. None if it only begins with a quotation."""
    parts = []
    while (end := _end_of(_QUOTED, line, start)) == len(line):
        parts.append(line[start:])
        following = lines.more()
        if following is None:
            raise _UnclosedQuoteError
        line, start = following, 0
    after = _end_of(_SPACES, line, end + 1)
    if after == len(line) or line[after] == delimiter:
        return "\n".join([*parts, line[start:end]]).replace('""', '"'), line, after
    # In `"cut off,"next cell"` the second quote opens a cell; it closes nothing.
    if parts or line[end - 1] == delimiter:
        raise _UnclosedQuoteError
    return None


def _end_of(pattern: re.Pattern[str], line: str, start: int) -> int:
    match = pattern.match(line, start)
    return match.end() if match else start
