"""Reads both sides of past conversations, however an export lays them out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from deskhand.domain.base import storable
from deskhand.domain.tickets import MAX_TEXT_LENGTH, Ticket
from deskhand.handlers.intake import ticket_fields
from deskhand.handlers.intake.cell_values import is_absent
from deskhand.handlers.intake.columns import Columns, Row
from deskhand.handlers.intake.rich_text import without_html
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader
from deskhand.ingestion.readers.tickets import read_mail_or_rows, row_converter

ALIASES = {
    "reply": "reply agent_reply response agent_response answer agent_answer first_reply",
    "turns": "turns comments messages",
}

_COMPARED_LETTERS = 100


def read_conversations(path: Path, options: ReadOptions) -> Iterator[Ticket | Skipped]:
    """A row is one message, a request with its reply, or a ticket with a list of messages."""
    columns = Columns(
        ticket_fields.ALIASES | ALIASES,
        options.columns,
        [("text", "subject", "turns")],
        ticket_fields.LIST_NAMES,
    )

    def converter_for(rows: RowReader) -> Callable[[int, Row], list[Ticket]]:
        to_ticket = row_converter(rows, options)
        return lambda number, row: _messages(
            columns, row, lambda each: to_ticket(number, each), number
        )

    for found in read_mail_or_rows(path, options, columns, lambda _, mail: [mail], converter_for):
        yield from [found] if isinstance(found, Skipped) else found


def _messages(
    columns: Columns, row: Row, to_ticket: Callable[[Row], Ticket], number: int
) -> list[Ticket]:
    turns, reply = columns.get(row, "turns"), columns.get(row, "reply")
    if turns and isinstance(turns, list) and all(isinstance(each, dict) for each in turns):
        rows = [replace(row, values=_as_message(columns, row, each, number)) for each in turns]
        messages = [to_ticket(each) for each in rows if columns.get(each, "text")]
        # Jira keeps the request in the ticket's description. Zendesk also repeats it as a comment.
        own = {name: value for name, value in row.values.items() if value is not turns}
        opening = replace(row, values=_as_message(columns, row, own, number))
        if columns.get(opening, "text"):
            request = to_ticket(opening)
            if not any(_starts_alike(request.text, each.text) for each in messages):
                return [request, *messages]
        return messages
    ticket = to_ticket(row)
    if is_absent(reply) or not isinstance(reply, str):
        return [ticket]
    text = storable(without_html(reply))[:MAX_TEXT_LENGTH]
    return [ticket, ticket.model_copy(update={"author": "agent", "text": text, "forwarded": ""})]


def _starts_alike(description: str, message: str) -> bool:
    """The description may be a copy that was cut short, or that lost its formatting."""
    start = "".join(filter(str.isalnum, description))[:_COMPARED_LETTERS]
    return "".join(filter(str.isalnum, message)).startswith(start)


def _as_message(columns: Columns, row: Row, turn: dict[str, Any], number: int) -> dict[str, Any]:
    fields = ("tenant", "customer_id", "customer_email", "customer_name")
    shared = {name: columns.get(row, name) for name in fields}
    # Zendesk gives a comment its author's id, and no role.
    if "author_id" in turn and (requester := shared["customer_id"]):
        shared["author"] = "customer" if str(turn["author_id"]) == str(requester) else "agent"
    thread = columns.get(row, "id") or f"thread-{number}"
    return {**{k: v for k, v in shared.items() if v}, **turn, "thread_id": thread}
