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

_MAX_ANCESTORS = 50

log = logging.getLogger(__name__)


def store_arrivals(connection: ActiveConnection, arrivals: Iterable[Arrival]) -> None:
    for arrival in arrivals:
        match arrival:
            case Touched(thread=thread):
                connection.threads.touch(connection.local(thread), thread, connection.clock())
            case Incoming():
                _store_incoming(connection, arrival)
            case Bounce(mark=mark, reason=reason, report=report):
                if not report_bounce(connection, mark, reason):
                    _store_incoming(connection, report)
            case Unreadable(origin=origin, reason=reason, raw=raw):
                connection.publisher.add([_dead_letter(connection, origin, reason, raw)])


def catch_up(connection: ActiveConnection) -> None:
    started_at = connection.started_at
    if (taken := connection.state.claim_poll(connection.clock(), connection.lease_end())) is None:
        return
    problem = None
    try:
        for page in connection.pages(lambda: connection.connector.catch_up(taken[0], started_at)):
            store_arrivals(connection, page.items)
            connection.state.move_cursor(page.cursor, connection.lease_end())
    except (LaterError, RefusedError) as error:
        log.warning("Could not catch up with %s: %s.", connection.name, error)
        problem = str(error)
    now = connection.clock()
    connection.state.end_poll(now, now + connection.settings.poll, problem)


def event_of(connection: ActiveConnection, ticket: Ticket, remote_thread: str) -> AnyEvent:
    """The ticket under our own ids, or else its dead letter."""
    names = {"id": connection.local(ticket.id), "thread_id": connection.local(remote_thread)}
    ours = ticket.model_copy(update={**names, "tenant": connection.tenant})
    try:
        return ticket_event(ours, connection.clock())
    except InputError as error:
        return _dead_letter(connection, ticket.id, str(error), ours.model_dump_json().encode())


def _store_incoming(connection: ActiveConnection, incoming: Incoming) -> None:
    ticket, thread = incoming.ticket, None
    # A redelivered message stays in the thread that it opened, even if its parent came since.
    if incoming.follows and not connection.threads.find(connection.local(ticket.conversation_id)):
        ids = list(incoming.follows[:_MAX_ANCESTORS])
        thread = connection.threads.continued_by(ids, [connection.local(each) for each in ids])
    thread = thread or ticket.conversation_id
    connection.threads.add(connection.local(thread), thread)
    connection.publisher.add([event_of(connection, ticket, thread)])


def _dead_letter(connection: ActiveConnection, origin: str, reason: str, raw: bytes) -> AnyEvent:
    letter = dead_letter(TICKETS, "intake", reason, f"{connection.name}, {origin}", raw)
    return unreadable_event(letter, connection.clock(), connection.tenant)
