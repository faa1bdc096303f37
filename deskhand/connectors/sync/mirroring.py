"""Reads a thread in another helpdesk, and tells the stages what customers and agents did there.

A webhook only says which thread to read. So repeats, losses and their order do not matter.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from deskhand.connectors.contract import GoneError, LaterError, Message, RefusedError, Thread
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.labelling import intent_of, is_same, team_of
from deskhand.connectors.sync.receiving import event_of
from deskhand.connectors.sync.undelivered import report_bounce
from deskhand.domain.base import storable
from deskhand.domain.reviews import Decision, Review
from deskhand.domain.tickets import MAX_ATTACHMENTS, MAX_TEXT_LENGTH, Customer, Ticket
from deskhand.domain.topics import TICKETS
from deskhand.store.repositories.remote_threads import AppliedLabels, ObservedThread, RemoteThread

HAND_BACK = "/deskhand"
_WRITTEN_BEFORE = "(An agent had written in this thread before.)"
_WHILE_DECIDING = timedelta(seconds=3)
_LONGEST_SUBJECT = 2_000
_LONGEST_NAME = 200

log = logging.getLogger(__name__)


def mirror_next(line: ActiveConnection) -> bool:
    """Says whether a thread was waiting."""
    if (remote := line.threads.take(line.clock(), line.lease_end())) is None:
        return False
    try:
        with line.calling():
            thread = line.connector.read_thread(remote.remote_id)
    except GoneError:
        thread = None
    except (LaterError, RefusedError) as error:
        log.warning("Could not read %s: %s.", remote.thread_id, error)
        line.threads.put_off(remote.thread_id, line.next_try(remote.failures, error), str(error))
        return True
    mirror = _Mirror(line, remote, (line.threads.find(remote.thread_id) or remote).given)
    is_whole = thread is None or mirror.follow(thread)
    again = None if is_whole else line.clock() + _WHILE_DECIDING
    line.threads.finish(remote, mirror.known, line.clock(), again)
    return True


@dataclass
class _Mirror:
    line: ActiveConnection
    remote: RemoteThread
    given_since: AppliedLabels
    """Labels may have been set while it was being read."""

    def __post_init__(self) -> None:
        self.known: ObservedThread = self.remote.known

    def follow(self, thread: Thread) -> bool:
        """False if what an agent did has to wait for the stages to finish with a message."""
        if not self.known.seen:
            if not self._is_for_us(thread):
                return True
            self._note(group=thread.group, priority=thread.priority, tags=tuple(thread.tags))
        for message in thread.messages:
            name = f"{message.id} failed" if message.failure else message.id
            if name not in self.known.seen:
                if not self._take(thread, message):
                    return False
                self._note(seen={**self.known.seen, name: self.line.clock()})
        return self._follow_labels(thread)

    def _is_for_us(self, thread: Thread) -> bool:
        """Someone who tags last year's ticket must not get its customer a reply."""
        # The other system's clock may be a little behind, or count in whole seconds.
        since = self.line.started_at - timedelta(minutes=1)
        written = (each.created_at for each in thread.messages if each.author == "customer")
        return not thread.is_solved and any(each >= since for each in written)

    def _take(self, thread: Thread, message: Message) -> bool:
        if message.author == "customer":
            self._take_request(thread, message)
        elif message.author == "agent":
            return self._take_agents(thread, message)
        elif message.mark and message.failure:
            report_bounce(self.line, message.mark, message.failure)
        return True

    def _take_request(self, thread: Thread, message: Message) -> None:
        line = self.line
        event = event_of(line, _ticket(thread, message, line.settings.type), thread.id)
        if line.event_store.is_erased(line.tenant, TICKETS, event.id, event.subject):
            return
        if self.known.agent and not self.known.has_request:
            # An agent opened the thread, or replied in a part of it that has been erased.
            id = f"before {message.id}"
            opening = Ticket(id=id, message_id=id, text=_WRITTEN_BEFORE, author="agent")
            line.publisher.add([event_of(line, opening, thread.id)])
        elif self.known.agent and self.known.is_solved:
            # Solving it let go of the ticket, but that agent has not handed it back.
            self._review("take_over", f"before {message.id}", self.known.agent)
        line.publisher.add([event])
        self._note(is_solved=False, has_request=True)

    def _take_agents(self, thread: Thread, message: Message) -> bool:
        agent = (message.sender.name or "").strip() or None
        is_busy = self.line.threads.is_being_decided(self.remote.thread_id)
        if message.private and message.text.strip().casefold() == HAND_BACK:
            if not is_busy:
                self._review("hand_back", message.id, agent)
                self._note(agent=None)
            return not is_busy
        if not message.private:
            self._note(agent=agent or "an agent")
        ticket = _ticket(thread, message, self.line.settings.type)
        # As a review it grades the draft. While there is none yet, it must keep its place in line.
        decision: Decision = "note" if message.private else "sent"
        is_reviewed = not is_busy and self._review(decision, message.id, agent, text=ticket.text)
        if self.known.has_request and not is_reviewed:
            self.line.publisher.add([event_of(self.line, ticket, thread.id)])
        return True

    def _follow_labels(self, thread: Thread) -> bool:
        reviews = list(self._labelled(thread))
        if reviews and self.line.threads.is_being_decided(self.remote.thread_id):
            return False
        for decision, fields in reviews:
            occasion = f"{decision} {fields} {self.line.clock()}"
            self._review(decision, occasion, thread.assignee, **fields)
        before, since = self.remote.given.priorities, self.given_since.priorities
        is_ranked = thread.priority not in (*(before or [self.known.priority]), *since)
        self._note(
            is_moved=self.known.is_moved or self._is_moved(thread),
            is_ranked=self.known.is_ranked or is_ranked,
            group=thread.group,
            priority=thread.priority,
            tags=tuple(thread.tags),
            is_solved=thread.is_solved,
        )
        return True

    def _labelled(self, thread: Thread) -> Iterator[tuple[Decision, dict[str, Any]]]:
        ours = (*self.given_since.tags, *self.given_since.unconfirmed_tags)
        added = set(thread.tags) - {*self.known.tags, *ours}
        for intent in sorted(filter(None, map(intent_of, added))):
            yield "correct", {"intent": intent}
        team = team_of(thread.group, self.line.settings)
        if team and self._is_moved(thread):
            yield "correct", {"team": team}
        if thread.is_solved and not self.known.is_solved:
            # That it was solved where it arrived does not show that it belonged there.
            is_inbox = any(is_same(thread.group, each) for each in self.line.settings.inboxes)
            yield "resolve", {"team": None if is_inbox else team}

    def _is_moved(self, thread: Thread) -> bool:
        """By a person, since it was last read or Deskhand last moved it."""
        if self.known.is_moved:
            return not is_same(thread.group, self.known.group)
        expected = (*(self.remote.given.groups or [self.known.group]), *self.given_since.groups)
        return not any(is_same(thread.group, each) for each in expected)

    def _review(self, decision: Decision, occasion: str, agent: str | None, **fields: Any) -> bool:
        """Says whether there is a conversation to review."""
        line, thread_id = self.line, self.remote.thread_id
        if line.event_store.conversation(line.tenant, thread_id) is None:
            return False
        review = Review(
            tenant=line.tenant,
            ticket_id=thread_id,
            thread_id=thread_id,
            reviewer=f"{(agent or 'an agent')[:_LONGEST_NAME]} ({line.name})",
            decision=decision,
            **fields,
        )
        line.publisher.review(review, f"{line.tenant} {thread_id} {occasion}")
        return True

    def _note(self, **changes: Any) -> None:
        self.known = self.known.model_copy(update=changes)


def _ticket(thread: Thread, message: Message, channel: str) -> Ticket:
    """The whole of a message that is cut short stays in the other helpdesk."""
    is_customers = message.author == "customer"
    return Ticket(
        id=message.id,
        message_id=message.id,
        subject=storable(thread.subject)[:_LONGEST_SUBJECT],
        text=storable(message.text).strip()[:MAX_TEXT_LENGTH] or "(no text)",
        channel="email" if message.by_email else channel,
        created_at=message.created_at,
        customer=message.sender if is_customers else Customer(),
        author="customer" if is_customers else "agent",
        private=message.private,
        automated=message.automated,
        attachments=tuple(message.attachments[:MAX_ATTACHMENTS]),
    )
