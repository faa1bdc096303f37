"""CSV files that a spreadsheet opens as text, whatever people typed."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from fastapi.responses import StreamingResponse

from deskhand.domain.util.batching import batched

# A spreadsheet that splits on semicolons or tabs can start a cell in the middle of ours.
_CELL_START = re.compile(r"(?<=[;\t\r\n])")
_FORMULA = re.compile(r'[\s"\ufeff\u200b]*[=+\-@＝＋－＠]')
_ROWS_AT_ONCE = 500


def csv_file(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> StreamingResponse:
    # Without the byte order mark, Excel does not read it as UTF-8.
    chunks = chain(["\ufeff"], _chunks(chain([header], rows)))
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks, media_type="text/csv", headers=disposition)


def escape_cell(cell: object) -> str:
    parts = _CELL_START.split(str(cell))
    return "".join(f"'{part}" if _FORMULA.match(part) else part for part in parts)


def _chunks(rows: Iterator[Sequence[object]]) -> Iterator[str]:
    for batch in batched(rows, _ROWS_AT_ONCE):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(escape_cell, row) for row in batch)
        yield text.getvalue()
