"""Reads tickets with the labels that an evaluation expects, such as intent and relevant docs."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from deskhand.domain.base import storable
from deskhand.domain.payloads import Concern
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake import ticket_fields
from deskhand.handlers.intake.cell_values import as_flag, as_identifier, as_text, is_absent
from deskhand.handlers.intake.columns import Columns, Row, is_blank, snake_case
from deskhand.handlers.intake.skipped_rows import Skipped, quoted
from deskhand.ingestion.readers import examples, tickets
from deskhand.ingestion.readers.formats.mailboxes import Mail
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader

ALIASES = {
    "intent": f"expected_intent {examples.ALIASES['intent']}",
    "team": f"expected_team {examples.ALIASES['team']}",
    "docs": "docs doc relevant_docs relevant_doc expected_docs expected_doc doc_ids doc_id article",
    "answerable": "answerable is_answerable has_answer",
    "answer": "answer reference_answer expected_answer ground_truth",
    "new_text": "new_text",
    "concerns": "concerns concern",
}

# Turns that have no time are this far apart, so that they are not read as one burst.
_TURN_GAP = timedelta(minutes=10)
_SEPARATOR = re.compile(r"[,;|\n]")


@dataclass(frozen=True)
class ExpectedLabels:
    """None means that the label was not given. An empty tuple means that none is expected."""

    intent: str | None = None
    team: str | None = None
    docs: tuple[str, ...] | None = None
    answerable: bool | None = None
    answer: str | None = None
    new_text: str | None = None
    concerns: tuple[str, ...] | None = None
    reply: Literal["right", "edited", "rejected"] | None = None
    """What a reviewer made of the answer that they were shown. No file gives this."""


Labelled = tuple[Ticket, ExpectedLabels]


def read_labelled(path: Path, options: ReadOptions) -> Iterator[Labelled | Skipped]:
    columns = Columns(
        ticket_fields.ALIASES | ALIASES | {"turns": "turns"},
        options.columns,
        [("text", "subject", "turns")],
        ticket_fields.LIST_NAMES,
    )

    def from_mail(mail: Mail, ticket: Ticket) -> list[Labelled]:
        return [(ticket, _labels(mail.labels(columns.named).get))]

    def converter_for(rows: RowReader) -> Callable[[int, Row], list[Labelled]]:
        to_ticket = tickets.row_converter(rows, options)
        return lambda number, row: [
            (to_ticket(number, message), _labels(partial(columns.get, message)))
            for message in _messages(number, row, columns)
        ]

    for found in tickets.read_mail_or_rows(path, options, columns, from_mail, converter_for):
        yield from [found] if isinstance(found, Skipped) else found


def _messages(number: int, row: Row, columns: Columns) -> list[Row]:
    """The row itself, or a row for each turn if it is a whole conversation."""
    turns = columns.get(row, "turns")
    if turns is None or columns.get(row, "text"):
        return [row]
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise ValueError('`turns` is not a list of messages such as {"author": …, "text": …}')
    thread = as_identifier(columns.get(row, "id"), "id") or f"thread-{number}"
    shared = {name: value for name, value in row.values.items() if value is not turns}
    started = datetime.now(UTC) - len(turns) * _TURN_GAP
    messages = []
    for at, turn in enumerate(turns):
        written_at = (started + at * _TURN_GAP).isoformat()
        own = {"id": f"{thread}-{at}", "thread_id": thread, "created_at": written_at}
        messages.append(replace(row, values=shared | own | turn))
    return messages


def _labels(cell: Callable[[str], Any]) -> ExpectedLabels:
    docs, answerable = _names(cell("docs"), "docs"), _answerable(cell("answerable"))
    answer = None if is_absent(cell("answer")) else storable(as_text(cell("answer"), "answer"))
    if docs and answerable is False:
        raise ValueError("names a right doc, but `answerable` is false; change one of them")
    if answerable is None and (docs is not None or answer):
        answerable = bool(answer) if docs is None else bool(docs)
    new_text = cell("new_text")
    return ExpectedLabels(
        intent=storable(as_identifier(examples.one_label(cell("intent")), "intent")),
        team=storable(as_identifier(cell("team"), "team")),
        docs=docs,
        answerable=answerable,
        answer=answer if answerable else None,
        new_text=None if is_blank(new_text) else storable(as_text(new_text, "new_text")),
        concerns=_concerns(cell("concerns")),
    )


def _answerable(value: Any) -> bool | None:
    if is_absent(value):
        return None
    if (flag := as_flag(value)) is None:
        raise ValueError(f"`answerable` is {quoted(value)}; write true or false")
    return flag


def _concerns(value: Any) -> tuple[str, ...] | None:
    if (names := _names(value, "concerns")) is None:
        return None
    if unknown := [name for name in names if snake_case(name) not in get_args(Concern)]:
        known = ", ".join(get_args(Concern))
        raise ValueError(f"{quoted(unknown[0])} is no concern; write none, or some of {known}")
    return tuple(map(snake_case, names))


def _names(value: Any, field: str) -> tuple[str, ...] | None:
    if is_absent(value):
        return None
    items = value if isinstance(value, list) else _items_in(as_text(value, field).strip())
    names = (storable(as_identifier(item, field)) for item in items)
    return tuple(dict.fromkeys(name for name in names if name))


def _items_in(cell: str) -> list[Any]:
    """A table holds a list as JSON, as Python prints it, or with separators."""
    if cell.casefold() == "none":
        return []
    if not (cell.startswith("[") and cell.endswith("]")):
        return _SEPARATOR.split(cell)
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell))
    return [item.strip("'\" ") for item in _SEPARATOR.split(cell[1:-1])]
