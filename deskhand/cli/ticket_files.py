"""A file's tickets as events, for the commands that take one."""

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


def ticket_events(file: Path, reading: ReadOptions, clock: Clock) -> Iterator[AnyEvent | Skipped]:
    is_empty = True
    for item in read_tickets(file, reading):
        is_empty = False
        yield item if isinstance(item, Skipped) else _event(item, file, clock)
    if is_empty:
        raise InputError(f"{file} holds no tickets.")


def _event(ticket: Ticket, file: Path, clock: Clock) -> AnyEvent | Skipped:
    try:
        return ticket_event(ticket, clock())
    except InputError as error:
        place = f"{file.name}, ticket {ticket.id}"
        return Skipped(place, str(error), ticket.model_dump_json().encode())
