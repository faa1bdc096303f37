"""Reads tickets with the labels that an evaluation expects, such as intent and relevant docs."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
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
        ticket_fields.ALIASES | ALIASES,
        options.columns,
        [("text", "subject")],
        ticket_fields.LIST_NAMES,
    )

    def from_mail(mail: Mail, ticket: Ticket) -> Labelled:
        return ticket, _labels(mail.labels(columns.named).get)

    def converter_for(rows: RowReader) -> Callable[[int, Row], Labelled]:
        to_ticket = tickets.row_converter(rows, options)
        return lambda number, row: (to_ticket(number, row), _labels(partial(columns.get, row)))

    return tickets.read_mail_or_rows(path, options, columns, from_mail, converter_for)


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
