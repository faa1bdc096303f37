"""Reads a file's tickets as events."""

from collections.abc import Iterator
from pathlib import Path

from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.domain.tickets import Ticket
from deskhand.domain.util.clock import Clock
from deskhand.handlers.intake.events import ticket_event
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.tickets import read_tickets


def ticket_events(
    file: Path, read_options: ReadOptions, clock: Clock
) -> Iterator[AnyEvent | Skipped]:
    is_empty = True
    for item in read_tickets(file, read_options):
        is_empty = False
        yield item if isinstance(item, Skipped) else event_or_skipped(item, f"{file.name}, ", clock)
    if is_empty:
        raise InputError(f"{file} holds no tickets.")


def event_or_skipped(ticket: Ticket, prefix: str, clock: Clock) -> AnyEvent | Skipped:
    try:
        return ticket_event(ticket, clock())
    except InputError as error:
        return Skipped(f"{prefix}ticket {ticket.id}", str(error), ticket.model_dump_json().encode())
