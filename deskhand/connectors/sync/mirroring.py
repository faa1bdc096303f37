"""Reads a thread in another helpdesk, and tells the stages what customers and agents did there.

A webhook only says which thread to read. So repeats, losses and their order do not matter.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from deskhand.connectors.contract import GoneError, LaterError, Message, RefusedError, Thread
from deskhand.connectors.sync.closing import was_closed_by_us
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.labelling import intent_of, is_among, is_same_group, team_of
from deskhand.connectors.sync.receiving import event_of
from deskhand.connectors.sync.undelivered import report_bounce
from deskhand.domain.base import storable
from deskhand.domain.reviews import Decision, Review
from deskhand.domain.tickets import MAX_ATTACHMENTS, MAX_TEXT_LENGTH, Customer, Ticket
from deskhand.domain.topics import TICKETS
from deskhand.store.repositories.remote_threads import AppliedLabels, ObservedThread, RemoteThread

HAND_BACK = "/deskhand"
_WRITTEN_BEFORE = "(An agent had written in this thread before.)"
_RETRY_WHILE_DECIDING = timedelta(seconds=3)
_MAX_SUBJECT_LENGTH = 2_000
_MAX_NAME_LENGTH = 200

log = logging.getLogger(__name__)


def mirror_next(connection: ActiveConnection) -> bool:
    """Reads the next thread that has changed, and returns whether there was one."""
    if (remote := connection.threads.take(connection.clock(), connection.lease_end())) is None:
        return False
    try:
        with connection.calling():
            thread = connection.connector.read_thread(remote.remote_id)
    except GoneError:
        thread = None
    except (LaterError, RefusedError) as error:
        log.warning("Could not read %s: %s.", remote.thread_id, error)
        retry_at = connection.next_try(remote.failures, error)
        connection.threads.postpone(remote.thread_id, retry_at, str(error))
        return True
    latest = connection.threads.find(remote.thread_id) or remote
    mirror = _Mirror(connection, remote, latest.given)
    is_complete = thread is None or mirror.sync(thread)
    again = None if is_complete else connection.clock() + _RETRY_WHILE_DECIDING
    connection.threads.finish(remote, mirror.known, connection.clock(), again)
    return True


@dataclass
class _Mirror:
    connection: ActiveConnection
    remote: RemoteThread
    latest_applied: AppliedLabels
    """Our labels as they are now, since we may have set some while the thread was being read."""

    def __post_init__(self) -> None:
        self.known: ObservedThread = self.remote.known

    def sync(self, thread: Thread) -> bool:
        """False if what an agent did has to wait for the stages to finish with a message."""
        if not self.known.seen:
            if not self._is_for_us(thread):
                return True
            self._remember(group=thread.group, priority=thread.priority, tags=tuple(thread.tags))
        for message in thread.messages:
            name = f"{message.id} failed" if message.failure else message.id
            if name not in self.known.seen:
                if not self._store_message(thread, message):
                    return False
                self._remember(seen={**self.known.seen, name: self.connection.clock()})
        return self._sync_labels(thread)

    def _is_for_us(self, thread: Thread) -> bool:
        """Whether it is open and recent: tagging last year's ticket must not bring a reply."""
        # The other system's clock may be a little behind, or count in whole seconds.
        since = self.connection.started_at - timedelta(minutes=1)
        written = (each.created_at for each in thread.messages if each.author == "customer")
        return not thread.is_solved and any(each >= since for each in written)

    def _store_message(self, thread: Thread, message: Message) -> bool:
        if message.author == "customer":
            self._store_customer_message(thread, message)
        elif message.author == "agent":
            return self._store_agent_message(thread, message)
        elif message.mark and message.failure:
            report_bounce(self.connection, message.mark, message.failure)
        return True

    def _store_customer_message(self, thread: Thread, message: Message) -> None:
        connection = self.connection
        event = event_of(connection, _ticket(thread, message, connection.settings.type), thread.id)
        if connection.event_store.is_erased(connection.tenant, TICKETS, event.id, event.subject):
            return
        if self.known.agent and not self.known.has_request:
            # An agent opened the thread, or replied in a part of it that has been erased.
            id = f"before {message.id}"
            opening = Ticket(id=id, message_id=id, text=_WRITTEN_BEFORE, author="agent")
            connection.publisher.add([event_of(connection, opening, thread.id)])
        elif self.known.agent and self.known.is_solved:
            # Solving released the ticket, but that agent has not handed it back.
            self._review("take_over", f"before {message.id}", self.known.agent)
        connection.publisher.add([event])
        self._remember(is_solved=False, has_request=True)

    def _store_agent_message(self, thread: Thread, message: Message) -> bool:
        agent = (message.sender.name or "").strip() or None
        is_busy = self.connection.threads.is_being_decided(self.remote.thread_id)
        if message.private and message.text.strip().casefold() == HAND_BACK:
            if not is_busy:
                self._review("hand_back", message.id, agent)
                self._remember(agent=None)
            return not is_busy
        if not message.private:
            self._remember(agent=agent or "an agent")
        ticket = _ticket(thread, message, self.connection.settings.type)
        # An agent's message is submitted as a review, which grades the draft. If there is no draft
        # yet, it is queued behind the customer's message instead.
        decision: Decision = "note" if message.private else "sent"
        is_reviewed = not is_busy and self._review(decision, message.id, agent, text=ticket.text)
        if self.known.has_request and not is_reviewed:
            self.connection.publisher.add([event_of(self.connection, ticket, thread.id)])
        return True

    def _sync_labels(self, thread: Thread) -> bool:
        reviews = list(self._reviews_from_labels(thread))
        if reviews and self.connection.threads.is_being_decided(self.remote.thread_id):
            return False
        for decision, fields in reviews:
            occasion = f"{decision} {fields} {self.connection.clock()}"
            self._review(decision, occasion, thread.assignee, **fields)
        before, since = self.remote.given.priorities, self.latest_applied.priorities
        is_ranked = thread.priority not in (*(before or [self.known.priority]), *since)
        self._remember(
            is_moved=self.known.is_moved or self._is_moved(thread),
            is_ranked=self.known.is_ranked or is_ranked,
            group=thread.group,
            priority=thread.priority,
            tags=tuple(thread.tags),
            is_solved=thread.is_solved,
        )
        return True

    def _reviews_from_labels(self, thread: Thread) -> Iterator[tuple[Decision, dict[str, Any]]]:
        ours = (*self.latest_applied.tags, *self.latest_applied.unconfirmed_tags)
        added = set(thread.tags) - {*self.known.tags, *ours}
        for intent in sorted(filter(None, map(intent_of, added))):
            yield "correct", {"intent": intent}
        team = team_of(thread.group, self.connection.settings)
        if team and self._is_moved(thread):
            yield "correct", {"team": team}
        is_newly_solved = thread.is_solved and not self.known.is_solved
        if is_newly_solved and not was_closed_by_us(thread, self.latest_applied):
            # That it was solved where it arrived does not show that it belonged there.
            is_inbox = is_among(thread.group, self.connection.settings.inboxes)
            yield "resolve", {"team": None if is_inbox else team}

    def _is_moved(self, thread: Thread) -> bool:
        """Whether a person changed the group since it was last read or Deskhand last set it."""
        if self.known.is_moved:
            return not is_same_group(thread.group, self.known.group)
        expected = (*(self.remote.given.groups or [self.known.group]), *self.latest_applied.groups)
        return not is_among(thread.group, expected)

    def _review(self, decision: Decision, occasion: str, agent: str | None, **fields: Any) -> bool:
        """Submits a review. Returns False if there is no conversation to review."""
        connection, thread_id = self.connection, self.remote.thread_id
        if connection.event_store.conversation(connection.tenant, thread_id) is None:
            return False
        review = Review(
            tenant=connection.tenant,
            ticket_id=thread_id,
            thread_id=thread_id,
            reviewer=f"{(agent or 'an agent')[:_MAX_NAME_LENGTH]} ({connection.name})",
            decision=decision,
            **fields,
        )
        connection.publisher.review(review, f"{connection.tenant} {thread_id} {occasion}")
        return True

    def _remember(self, **changes: Any) -> None:
        self.known = self.known.model_copy(update=changes)


def _ticket(thread: Thread, message: Message, channel: str) -> Ticket:
    """A message that is too long is cut short here, and stays whole in the other helpdesk."""
    is_customers = message.author == "customer"
    return Ticket(
        id=message.id,
        message_id=message.id,
        subject=storable(thread.subject)[:_MAX_SUBJECT_LENGTH],
        text=storable(message.text).strip()[:MAX_TEXT_LENGTH] or "(no text)",
        channel="email" if message.by_email else channel,
        created_at=message.created_at,
        customer=message.sender if is_customers else Customer(),
        author="customer" if is_customers else "agent",
        private=message.private,
        automated=message.automated,
        relay=message.relay,
        attachments=tuple(message.attachments[:MAX_ATTACHMENTS]),
    )
