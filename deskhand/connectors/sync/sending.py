"""Takes replies, notes and labels to another system, and never a reply twice.

The claim is committed before each request. If that gets no clear answer, the thread is read to see
whether the message is there. Where that cannot settle it, a person does.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from deskhand.connectors.contract import DoubtError, LaterError, Post, RefusedError, Thread
from deskhand.connectors.sync import posts, undelivered
from deskhand.connectors.sync.closing import close_thread, reopen_thread
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.labelling import apply_labels, labels_for
from deskhand.connectors.sync.mail_loops import is_mail_loop
from deskhand.connectors.sync.presend_checks import PresendFailure, check_reply, should_skip
from deskhand.domain.actions import Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Context, Delivery, DeliveryFailure
from deskhand.domain.ports import MAYBE_DONE_ALREADY
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import DELIVERED, ENDED, OUTCOMES, REVIEW
from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.store.controls import PostgresControls
from deskhand.store.migrate import PgConnection
from deskhand.store.outbox import OutboxItem, OutboxState
from deskhand.store.projection import Projection
from deskhand.store.repositories.remote_threads import AppliedLabels, ObservedThread, RemoteThread

_GIVE_UP_AFTER = timedelta(hours=1)
"""A customer whose reply cannot be sent for this long is better served by a person."""
_MAX_UNANSWERED = 3
_FINAL_STATES: dict[DeliveryFailure, OutboxState] = {"refused": "failed", "in_doubt": "in_doubt"}

log = logging.getLogger(__name__)


def fill_outbox(connection: ActiveConnection) -> None:
    """Fills the outbox from the event log. What happened before the connection began stays out."""
    since = connection.started_at

    def enqueue(transaction: PgConnection, events: Sequence[AnyEvent]) -> None:
        takes, catch_all = connection.connector.takes, connection.settings.catch_all
        takes = takes if connection.settings.close_resolved else takes - {"close"}
        own = (e for e in events if e.time >= since)
        planned = [(e, kind) for e in own for kind in posts.kinds_for(e, takes)]
        connection.outbox.add(transaction, planned, catch_all, connection.clock())

    name = f"dispatch {connection.tenant} {connection.name}"
    topics = (DELIVERED, REVIEW, ENDED, OUTCOMES)
    Projection(connection.database, name, topics, [connection.tenant]).catch_up(enqueue)


def send_next(connection: ActiveConnection, address: str) -> bool:
    """Sends one due item, and returns whether there was one. Notes link to `address`."""
    if (item := connection.outbox.take(connection.clock(), connection.lease_end())) is None:
        return False
    if event := connection.event_store.get(connection.tenant, item.event_id):
        _Attempt(connection, item, event, address).run()
    else:
        connection.outbox.end(item, "dropped")
    return True


@dataclass
class _Attempt:
    connection: ActiveConnection
    item: OutboxItem
    event: AnyEvent
    address: str
    is_unclear: bool = False
    """Whether an earlier request, or this one, may have taken effect."""

    def run(self) -> None:
        self.is_unclear = self.item.unanswered > 0 or self._is_from_before_restore
        try:
            self._deliver()
        except RefusedError as error:
            self._give_up(PresendFailure("refused", str(error)))
        except LaterError as error:
            self._try_later(error)

    @cached_per_instance
    def _is_from_before_restore(self) -> bool:
        """If so it may have been sent after the backup, unless an admin has asked to resend it."""
        if (restore := PostgresControls(self.connection.database).last_restore()) is None:
            return False
        is_sent_again = self.item.is_forced and self.item.waiting_since > restore.restored_at
        return self.event.time <= restore.restored_at and not is_sent_again

    def _deliver(self) -> None:
        connection, thread_id = self.connection, self.event.subject
        remote = connection.threads.find(thread_id)
        with connection.calling():
            thread = connection.connector.read_thread(remote.remote_id) if remote else None
        remote = connection.threads.find(thread_id) or RemoteThread(
            thread_id, thread_id, ObservedThread(), AppliedLabels()
        )
        conversation = (
            connection.event_store.conversation(connection.tenant, thread_id) or Conversation()
        )
        is_internal = self.item.kind in ("note", "labels")
        if self.item.kind == "close":
            self.is_unclear = False
            is_closed = thread and close_thread(connection, self.event.data, thread, remote)
            connection.outbox.end(self.item, "done" if is_closed else "dropped")
        elif self.item.kind == "reopen":
            self.is_unclear = False
            is_open = thread and reopen_thread(connection, thread, remote)
            connection.outbox.end(self.item, "done" if is_open else "dropped")
        elif is_internal and (
            not thread or should_skip(self.event.data, conversation, thread, remote.known)
        ):
            connection.outbox.end(self.item, "dropped")
        elif thread and self.item.kind == "labels":
            self._label(thread, remote)
        else:
            self._post(thread, remote, conversation)

    def _label(self, thread: Thread, remote: RemoteThread) -> None:
        labels = labels_for(self.event.data.action, thread, remote, self.connection)
        self.is_unclear = False
        apply_labels(self.connection, labels, thread, remote)
        self.connection.outbox.end(self.item, "done")

    def _post(
        self, thread: Thread | None, remote: RemoteThread, conversation: Conversation
    ) -> None:
        post = self._build_post(remote.remote_id)
        if thread and self._is_already_posted(post, thread):
            self.connection.outbox.end(self.item, "done")
        elif failure := self._check_safe_to_repeat(thread) or self._check_before_sending(
            post, thread, remote.known, conversation
        ):
            self._give_up(failure)
        else:
            self._send(post, thread)

    def _send(self, post: Post, thread: Thread | None) -> None:
        connection, claim_ends = self.connection, self.connection.lease_end()
        if not connection.outbox.begin(self.item, claim_ends):
            return
        self.item = replace(self.item, is_sending=False)
        # After a stall, a person may have been told to send it themselves.
        if connection.clock() >= claim_ends:
            raise LaterError("the worker stalled before it could send it")
        try:
            with connection.calling(DoubtError):
                replaced_id = connection.connector.apply(post, thread)
        except DoubtError:
            self.item = replace(self.item, unanswered=self.item.unanswered + 1)
            self.is_unclear = True
            raise
        connection.outbox.end(self.item, "done", replaced_id=replaced_id)

    def _is_already_posted(self, post: Post, thread: Thread) -> bool:
        """Looks for our mark or, after an unanswered request, the same text: marks can get lost."""
        words = "".join(post.text.split())
        return any(
            (each.mark == post.mark and not (each.failure and self.item.is_forced))
            or (self.is_unclear and not each.mark and words in "".join(each.text.split()))
            for each in thread.messages
            if each.author == "us" and each.private == (post.kind == "note")
        )

    def _check_safe_to_repeat(self, thread: Thread | None) -> PresendFailure | None:
        if not self.is_unclear or self.connection.connector.is_idempotent:
            return None
        if thread is None and self._is_from_before_restore:
            return PresendFailure("in_doubt", MAYBE_DONE_ALREADY.reason)
        if thread is None:
            return PresendFailure("in_doubt", "the connection broke while it was being sent")
        if self.item.is_sending:
            return PresendFailure(
                "in_doubt", "the worker that was sending it has stopped or stalled"
            )
        if self.item.unanswered >= _MAX_UNANSWERED:
            return PresendFailure("in_doubt", f"{_MAX_UNANSWERED} attempts got no answer")
        self.is_unclear = False
        return None

    def _check_before_sending(
        self, post: Post, thread: Thread | None, known: ObservedThread, conversation: Conversation
    ) -> PresendFailure | None:
        data, connection = self.event.data, self.connection
        if not (isinstance(data, Delivery) and isinstance(data.action, Reply)):
            return None
        if PostgresControls(connection.database).is_paused(connection.tenant):
            return undelivered.PAUSED
        if thread and (found := check_reply(data, self.event.time, thread, post.answering, known)):
            return found
        if not post.is_automatic or self.item.is_forced:
            return None
        if conversation.with_agent:
            return PresendFailure("answered", "a person took the ticket first")
        if is_mail_loop(connection, post.mark, post.answering):
            why = "many mails in a row were answered, so this may be an auto-responder's"
            return PresendFailure("withheld", why)
        return None

    def _build_post(self, remote_id: str) -> Post:
        data, connection, kind = self.event.data, self.connection, self.item.kind
        keys = [(connection.tenant, id or "") for id in (data.message, data.context)]
        found = [each.data for each in connection.event_store.find(keys).values()]
        ticket = next((each for each in found if isinstance(each, Ticket)), None)
        if ticket is None:
            raise RefusedError("the message that it answers is no longer stored")
        remote_ids = {"id": connection.remote(ticket.id), "thread_id": remote_id}
        answering = ticket.model_copy(update=remote_ids)
        if kind == "action":
            text = posts.action_json(self.event, remote_id, answering.id)
        elif kind == "note":
            context = next((each for each in found if isinstance(each, Context)), None)
            text = posts.note_for(self.event, context, self.address)
        else:
            text = data.action.text
        return Post(kind, self.item.mark, remote_id, text, answering, not data.approved_by)

    def _try_later(self, error: LaterError) -> None:
        connection, item = self.connection, self.item
        if connection.clock() - item.waiting_since > _GIVE_UP_AFTER:
            return self._give_up(PresendFailure("refused", f"{error}, still after an hour"))
        until = connection.next_try(item.attempts, error)
        if isinstance(error, DoubtError) and not connection.connector.is_idempotent:
            # The other side may still be at work on it, and show it only later.
            until = max(until, connection.clock() + 2 * connection.settings.timeout)
        log.warning("The %s for %s will be tried again: %s.", item.kind, item.thread_id, error)
        return connection.outbox.postpone(item, until, str(error))

    def _give_up(self, failure: PresendFailure) -> None:
        """Reports the failure before ending the item, so that a crash in between loses nothing."""
        cause = "in_doubt" if self.is_unclear else failure.cause
        undelivered.report(self.connection, self.item, cause, failure.reason)
        self.connection.outbox.end(self.item, _FINAL_STATES.get(cause, "dropped"), failure.reason)
