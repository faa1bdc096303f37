"""The cells of an Excel workbook, a sheet at a time."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.formats.delimited import Cells
from deskhand.ingestion.readers.input_file import InputFile

MAX_UNPACKED_SIZE = 1_000_000_000

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    rows: Iterator[Cells]


def read_sheets(source: InputFile) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    source.check_unpacked_size(MAX_UNPACKED_SIZE)
    with source.binary() as stream:
        with _translate_errors(source):
            workbook = load_workbook(stream, read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            yield Sheet(sheet.title, sheet.sheet_state != "visible", _rows(source, sheet))


@contextmanager
def _translate_errors(source: InputFile) -> Iterator[None]:
    """openpyxl warns about styles, and raises whatever its XML or zip reader raised."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise source.error("the workbook is damaged; open it and save it again") from error


def _rows(source: InputFile, sheet: Any) -> Iterator[Cells]:
    # Many exporters state a wrong size, which would cut rows off.
    sheet.reset_dimensions()
    with _translate_errors(source):
        merged = _merged_downwards(source, sheet)
    carried: dict[int, tuple[int, Any]] = {}
    rows = enumerate(sheet.iter_rows(), start=1)
    while True:
        with _translate_errors(source):
            number, cells = next(rows, (0, ()))
            values = [_value(cell) for cell in cells]
        if not number:
            return
        carried = {column: held for column, held in carried.items() if held[0] >= number}
        for column, (_, value) in carried.items() if any(values) else ():
            values += [""] * (column + 1 - len(values))
            values[column] = value
        for column, last_row in merged.get(number, ()):
            carried[column] = last_row, values[column] if column < len(values) else ""
        yield Cells(number, values, "\t".join(map(str, values)))


def _merged_downwards(source: InputFile, sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, each merged cell's column and last row. Its value holds for all those rows.

    openpyxl does not tell while streaming, and "internal" merged over five rows must reach five.
    """
    from openpyxl.utils import column_index_from_string

    merged: dict[int, list[tuple[int, int]]] = {}
    with (
        source.binary() as stream,
        zipfile.ZipFile(stream) as archive,
        archive.open(sheet._worksheet_path) as part,
    ):
        rest = b""
        while chunk := part.read(1 << 20):
            whole, _, rest = (rest[-200:] + chunk).rpartition(b">")
            for letters, first, last in _MERGED.findall(whole):
                column = column_index_from_string(letters.decode()) - 1
                merged.setdefault(int(first), []).append((column, int(last)))
    return merged


def _value(cell: Any) -> Any:
    value, shown_as = cell.value, (cell.number_format or "").lower()
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub("", value).replace("\r\n", "\n").strip()
    if isinstance(value, datetime) and value.time() == time() and "h" not in shown_as:
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value)
    # A postcode kept as a number and shown with its leading zeros.
    if type(value) is int and len(shown_as) > 1 and not shown_as.strip("0"):
        return str(value).zfill(len(shown_as))
    return value
