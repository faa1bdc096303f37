"""Takes replies, notes and labels to another system, and never a reply twice.

The claim is committed before each request. If that gets no clear answer, the thread is read to see
whether the message is there. Where that cannot settle it, a person does.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from deskhand.connectors.contract import (
    DoubtError,
    LaterError,
    Post,
    RefusedError,
    Thread,
)
from deskhand.connectors.sync import posts, undelivered
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.labelling import confirmed, intending, labels_for
from deskhand.connectors.sync.mail_loops import ends_a_loop
from deskhand.connectors.sync.presend_checks import PresendFailure, is_unwelcome, overtaken
from deskhand.domain.actions import Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Context, Delivery, DeliveryFailure
from deskhand.domain.ports import MAYBE_DONE_ALREADY
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import DELIVERED, REVIEW
from deskhand.store.controls import PostgresControls
from deskhand.store.migrate import PgConnection
from deskhand.store.outbox import OutboxItem, OutboxState
from deskhand.store.projection import Projection
from deskhand.store.repositories.remote_threads import AppliedLabels, ObservedThread, RemoteThread

_GIVE_UP_AFTER = timedelta(hours=1)
"""A customer whose reply cannot be sent for this long is better served by a person."""
_MOST_UNANSWERED = 3
_ENDINGS: dict[DeliveryFailure, OutboxState] = {"refused": "failed", "in_doubt": "in_doubt"}

log = logging.getLogger(__name__)


def fill_outbox(line: ActiveConnection) -> None:
    """Fills the outbox from the event log. What happened before the connection began stays out."""
    follower = Projection(line.database, f"dispatch {line.tenant} {line.name}", (DELIVERED, REVIEW))
    follower.catch_up(partial(_plan, line, line.started_at))


def _plan(
    line: ActiveConnection, since: datetime, connection: PgConnection, events: Sequence[AnyEvent]
) -> None:
    own = (e for e in events if e.tenant == line.tenant and e.time >= since)
    planned = [(e, kind) for e in own for kind in posts.kinds_for(e, line.connector.takes)]
    line.outbox.add(connection, planned, line.settings.catch_all, line.clock())


def send_next(line: ActiveConnection, address: str) -> bool:
    """Says whether anything was due. `address` is the helpdesk's, for the links in notes."""
    if (dispatch := line.outbox.take(line.clock(), line.lease_end())) is None:
        return False
    key = (line.tenant, dispatch.event_id)
    if event := line.event_store.find([key]).get(key):
        _Attempt(line, dispatch, event, address).make()
    else:
        line.outbox.end(dispatch, "dropped")
    return True


@dataclass
class _Attempt:
    line: ActiveConnection
    dispatch: OutboxItem
    event: AnyEvent
    address: str
    is_unclear: bool = False
    """Whether an earlier request, or this one, may have taken effect."""

    def make(self) -> None:
        self.is_unclear = self.dispatch.unanswered > 0 or self._is_from_before_restore
        try:
            self._carry_out()
        except RefusedError as error:
            self._give_up(PresendFailure("refused", str(error)))
        except LaterError as error:
            self._try_later(error)

    @cached_property
    def _is_from_before_restore(self) -> bool:
        """Then it may have gone after the backup was taken, unless an admin has said otherwise."""
        if (restore := PostgresControls(self.line.database).last_restore()) is None:
            return False
        is_sent_again = (
            self.dispatch.is_forced and self.dispatch.waiting_since > restore.restored_at
        )
        return self.event.time <= restore.restored_at and not is_sent_again

    def _carry_out(self) -> None:
        line, thread_id = self.line, self.event.subject
        remote = line.threads.find(thread_id)
        with line.calling():
            thread = line.connector.read_thread(remote.remote_id) if remote else None
        remote = line.threads.find(thread_id) or RemoteThread(
            thread_id, thread_id, ObservedThread(), AppliedLabels()
        )
        conversation = line.event_store.conversation(line.tenant, thread_id) or Conversation()
        is_aside = self.dispatch.kind in ("note", "labels")
        if is_aside and (
            not thread or is_unwelcome(self.event.data, conversation, thread, remote.known)
        ):
            line.outbox.end(self.dispatch, "dropped")
        elif thread and self.dispatch.kind == "labels":
            self._label(thread, remote)
        else:
            self._post(thread, remote, conversation)

    def _label(self, thread: Thread, remote: RemoteThread) -> None:
        labels = labels_for(self.event.data.action, thread, remote, self.line.settings)
        given = intending(remote.given, labels, thread)
        self.is_unclear = False
        if labels.tags or labels.group or labels.priority:
            self.line.threads.note_given(remote.thread_id, given)
            with self.line.calling():
                self.line.connector.apply(labels, thread)
        self.line.threads.note_given(remote.thread_id, confirmed(given, labels, thread))
        self.line.outbox.end(self.dispatch, "done")

    def _post(
        self, thread: Thread | None, remote: RemoteThread, conversation: Conversation
    ) -> None:
        post = self._worded(remote.remote_id)
        if thread and self._is_there(post, thread):
            self.line.outbox.end(self.dispatch, "done")
        elif objection := self._why_not_again(thread) or self._objection(
            post, thread, remote.known, conversation
        ):
            self._give_up(objection)
        else:
            self._send(post, thread)

    def _send(self, post: Post, thread: Thread | None) -> None:
        line, claim_ends = self.line, self.line.lease_end()
        if not line.outbox.begin(self.dispatch, claim_ends):
            return
        self.dispatch = replace(self.dispatch, is_sending=False)
        # After a stall, a person may have been told to send it themselves.
        if line.clock() >= claim_ends:
            raise LaterError("the worker stalled before it could send it")
        try:
            with line.calling(DoubtError):
                line.connector.apply(post, thread)
        except DoubtError:
            self.dispatch = replace(self.dispatch, unanswered=self.dispatch.unanswered + 1)
            self.is_unclear = True
            raise
        line.outbox.end(self.dispatch, "done")

    def _is_there(self, post: Post, thread: Thread) -> bool:
        """A system may drop the mark, so after a request of ours the same words count too."""
        words = "".join(post.text.split())
        return any(
            (each.mark == post.mark and not (each.failure and self.dispatch.is_forced))
            or (self.is_unclear and not each.mark and words in "".join(each.text.split()))
            for each in thread.messages
            if each.author == "us" and each.private == (post.kind == "note")
        )

    def _why_not_again(self, thread: Thread | None) -> PresendFailure | None:
        if not self.is_unclear or self.line.connector.is_idempotent:
            return None
        if thread is None and self._is_from_before_restore:
            return PresendFailure("in_doubt", MAYBE_DONE_ALREADY.reason)
        if thread is None:
            return PresendFailure("in_doubt", "the connection broke while it was being sent")
        if self.dispatch.is_sending:
            return PresendFailure(
                "in_doubt", "the worker that was sending it has stopped or stalled"
            )
        if self.dispatch.unanswered >= _MOST_UNANSWERED:
            return PresendFailure("in_doubt", f"{_MOST_UNANSWERED} attempts got no answer")
        self.is_unclear = False
        return None

    def _objection(
        self, post: Post, thread: Thread | None, known: ObservedThread, conversation: Conversation
    ) -> PresendFailure | None:
        data, line = self.event.data, self.line
        if not (isinstance(data, Delivery) and isinstance(data.action, Reply)):
            return None
        if PostgresControls(line.database).is_paused(line.tenant):
            return PresendFailure("withheld", "sending was paused before it could go")
        if thread and (found := overtaken(data, self.event.time, thread, post.answering, known)):
            return found
        if not post.is_automatic or self.dispatch.is_forced:
            return None
        if conversation.with_agent:
            return PresendFailure("answered", "a person took the ticket first")
        if ends_a_loop(line, post.mark, post.answering):
            why = "many mails in a row were answered, so this may be an auto-responder's"
            return PresendFailure("withheld", why)
        return None

    def _worded(self, remote_id: str) -> Post:
        data, line, kind = self.event.data, self.line, self.dispatch.kind
        keys = [(line.tenant, id or "") for id in (data.message, data.context)]
        found = [each.data for each in line.event_store.find(keys).values()]
        ticket = next((each for each in found if isinstance(each, Ticket)), None)
        if ticket is None:
            raise RefusedError("the message that it answers is no longer stored")
        answering = ticket.model_copy(update={"id": line.remote(ticket.id), "thread_id": remote_id})
        if kind == "action":
            text = posts.action_json(self.event, remote_id, answering.id)
        elif kind == "note":
            context = next((each for each in found if isinstance(each, Context)), None)
            text = posts.note_for(self.event, context, self.address)
        else:
            text = data.action.text
        return Post(kind, self.dispatch.mark, remote_id, text, answering, not data.approved_by)

    def _try_later(self, error: LaterError) -> None:
        line, dispatch = self.line, self.dispatch
        if line.clock() - dispatch.waiting_since > _GIVE_UP_AFTER:
            return self._give_up(PresendFailure("refused", f"{error}, still after an hour"))
        until = line.next_try(dispatch.attempts, error)
        if isinstance(error, DoubtError) and not line.connector.is_idempotent:
            # The other side may still be at work on it, and show it only later.
            until = max(until, line.clock() + 2 * line.settings.timeout)
        log.warning(
            "The %s for %s will be tried again: %s.", dispatch.kind, dispatch.thread_id, error
        )
        return line.outbox.put_off(dispatch, until, str(error))

    def _give_up(self, objection: PresendFailure) -> None:
        """The report comes first, so that a crash between the two loses nothing."""
        cause = "in_doubt" if self.is_unclear else objection.cause
        undelivered.report(self.line, self.dispatch, cause, objection.reason)
        self.line.outbox.end(self.dispatch, _ENDINGS.get(cause, "dropped"), objection.reason)
