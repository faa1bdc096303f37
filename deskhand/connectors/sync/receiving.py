"""Stores what a webhook or a catch-up brings. Only then is it acknowledged, or the cursor moved."""

import logging
from collections.abc import Iterable

from deskhand.connectors.contract import (
    Arrival,
    Bounce,
    Incoming,
    LaterError,
    RefusedError,
    Touched,
    Unreadable,
)
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.undelivered import report_bounce
from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import TICKETS
from deskhand.handlers.intake.events import dead_letter, ticket_event, unreadable_event

_MOST_ANCESTORS = 50

log = logging.getLogger(__name__)


def store_arrivals(line: ActiveConnection, arrivals: Iterable[Arrival]) -> None:
    for arrival in arrivals:
        match arrival:
            case Touched(thread=thread):
                line.threads.touch(line.local(thread), thread, line.clock())
            case Incoming():
                _take_message(line, arrival)
            case Bounce(mark=mark, reason=reason, report=report):
                if not report_bounce(line, mark, reason):
                    _take_message(line, report)
            case Unreadable(origin=origin, reason=reason, raw=raw):
                line.publisher.add([_set_aside(line, origin, reason, raw)])


def catch_up(line: ActiveConnection) -> None:
    started_at = line.started_at
    if (taken := line.state.take_poll(line.clock(), line.lease_end())) is None:
        return
    problem = None
    try:
        for page in line.pages(lambda: line.connector.catch_up(taken[0], started_at)):
            store_arrivals(line, page.items)
            line.state.move_cursor(page.cursor, line.lease_end())
    except (LaterError, RefusedError) as error:
        log.warning("Could not catch up with %s: %s.", line.name, error)
        problem = str(error)
    line.state.end_poll(line.clock(), line.clock() + line.settings.poll, problem)


def event_of(line: ActiveConnection, ticket: Ticket, remote_thread: str) -> AnyEvent:
    """The ticket under our own ids, or else its dead letter."""
    names = {"id": line.local(ticket.id), "thread_id": line.local(remote_thread)}
    ours = ticket.model_copy(update={**names, "tenant": line.tenant})
    try:
        return ticket_event(ours, line.clock())
    except InputError as error:
        return _set_aside(line, ticket.id, str(error), ours.model_dump_json().encode())


def _take_message(line: ActiveConnection, incoming: Incoming) -> None:
    ticket, thread = incoming.ticket, None
    # One that opened a thread must land there again, though what it follows has arrived since.
    if incoming.follows and not line.threads.find(line.local(ticket.conversation_id)):
        ids = list(incoming.follows[:_MOST_ANCESTORS])
        thread = line.threads.continued_by(ids, [line.local(each) for each in ids])
    thread = thread or ticket.conversation_id
    line.threads.add(line.local(thread), thread)
    line.publisher.add([event_of(line, ticket, thread)])


def _set_aside(line: ActiveConnection, origin: str, reason: str, raw: bytes) -> AnyEvent:
    letter = dead_letter(TICKETS, "intake", reason, f"{line.name}, {origin}", raw)
    return unreadable_event(letter, line.clock(), line.tenant)
