"""deskhand verify"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from deskhand.cli import options
from deskhand.cli.output import Problems, show, show_json
from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.cell_values import as_identifier, as_text
from deskhand.handlers.intake.columns import Columns, Row, key_of
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.inference.grounding.check import Grounder, Grounding
from deskhand.inference.grounding.sources import SourceItem
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.ingestion.readers.input_file import open_source
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader

_ALIASES = {
    "id": "id reply_id ticket_id",
    "question": "question query user_input",
    "evidence": "evidence passages contexts retrieved_contexts context sources documents record",
    "reply": "reply response answer",
}
_PASSAGE_KEYS = frozenset({"id", "title", "text", "url", "source", "score"})


@dataclass(frozen=True)
class _Result:
    id: Any
    place: str
    outcome: Grounding | Skipped


def verify(
    file: options.FileArgument,
    as_json: options.AsJson = False,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
) -> None:
    """Check that replies, from any bot, say only what their evidence says."""
    problems, read_options = Problems(), options.read_options(DEFAULT_TENANT, column, encoding)
    for line in _check_file(file, read_options, Grounder(OnnxEncoder(), OnnxEntailment())):
        if isinstance(line.outcome, Skipped):
            problems.report(line.outcome)
            if line.outcome.harmless:
                continue
        if as_json:
            show_json(_as_json(line))
        elif isinstance(line.outcome, Grounding):
            _show(line.place if line.id is None else line.id, line.outcome)
    problems.finish()


def _check_file(file: Path, read_options: ReadOptions, grounder: Grounder) -> Iterator[_Result]:
    columns = Columns(
        _ALIASES, read_options.columns, [("reply",)], ("replies",), ("id", "question")
    )
    with open_source(file, read_options.encoding) as source:
        for row in RowReader(source, columns):
            if isinstance(row, Skipped):
                yield _Result(None, row.place, row)
            else:
                yield _check_row(row, columns, grounder)


def _check_row(row: Row, columns: Columns, grounder: Grounder) -> _Result:
    given_id = None
    try:
        given = columns.get(row, "id")
        given_id = given if type(given) is int else storable(as_identifier(given, "id"))
        reply, question = (as_text(columns.get(row, name), name) for name in ("reply", "question"))
        if not reply:
            raise ValueError("has no `reply`; fill it in or remove the line")
        evidence = _evidence(row, columns)
        # Unlike removing them, replacing NULs keeps the spans true to the reply as given.
        reply = storable(reply.replace("\x00", " "))
        return _Result(given_id, row.place, grounder.check(reply, evidence, storable(question)))
    except (ValueError, InputError) as error:
        return _Result(given_id, row.place, row.skipped(str(error)))


def _evidence(row: Row, columns: Columns) -> list[SourceItem]:
    # `Columns.get` would flatten a record, so the field is looked up as it was written.
    written = {key_of(name): value for name, value in row.values.items()}
    key = columns.key("evidence", written)
    if key is None:
        raise ValueError("has no `evidence`; give passages or a record, or [] if there is none")
    given = written[key]
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        # A table can hold a list or a record only as JSON in a cell.
        with suppress(ValueError, RecursionError):
            given = json.loads(given, strict=False)
    items = [item for item in (given if isinstance(given, list) else [given]) if item is not None]
    if not all(isinstance(item, str | dict) for item in items):
        raise ValueError("`evidence` must be text, an object, or a list of those")
    return [_source_item(storable(item)) for item in items]


def _source_item(item: str | dict[str, Any]) -> SourceItem:
    """Retrievers return a passage as an object, which must not be mistaken for a record."""
    if (
        isinstance(item, dict)
        and isinstance(item.get("text"), str)
        and item.keys() <= _PASSAGE_KEYS
    ):
        return "\n\n".join(
            str(item[key]) for key in ("title", "text", "url", "id") if item.get(key)
        )
    return item


def _as_json(line: _Result) -> dict[str, Any]:
    if isinstance(line.outcome, Grounding):
        return {"id": line.id, **asdict(line.outcome)}
    error = f"{line.place}: {line.outcome.reason}"
    return {"id": line.id, "grounded": False, "risk": 1.0, "unsupported": [], "error": error}


def _show(name: object, result: Grounding) -> None:
    verdict = "grounded" if result.grounded else "NOT GROUNDED"
    show(f"{name}: {verdict} (risk {result.risk:.2f})", None if result.grounded else "bold")
    for each in result.unsupported:
        show(f"  “{' '.join(each.text.split())}”: {each.reason}")
