"""Closes a resolved ticket in another helpdesk, unless anyone has touched it, and reopens it."""

from deskhand.connectors.contract import LaterError, Thread
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.domain.conversation import Conversation
from deskhand.domain.endings import Ending
from deskhand.store.controls import PostgresControls
from deskhand.store.repositories.remote_threads import AppliedLabels, RemoteThread


def close_thread(
    connection: ActiveConnection, ending: Ending, thread: Thread, remote: RemoteThread
) -> bool:
    """Returns whether it closed the thread."""
    # Check this before reading the state, or a message that finishes in between would be missed.
    if connection.threads.is_being_decided(remote.thread_id):
        raise LaterError("a message is still being decided")
    conversation = connection.event_store.conversation(connection.tenant, remote.thread_id)
    is_paused = PostgresControls(connection.database).is_paused(connection.tenant)
    if is_paused or not connection.settings.close_resolved:
        return False
    if not (conversation and _may_close(ending, conversation, thread, remote)):
        return False
    # Saved before the request, so that the closing is not taken for an agent's.
    given = remote.given.model_copy(update={"closed_after": _last_customer_message(thread)})
    connection.threads.save_applied_labels(remote.thread_id, given)
    with connection.calling():
        connection.connector.close_thread(thread)
    return True


def reopen_thread(connection: ActiveConnection, thread: Thread, remote: RemoteThread) -> bool:
    """Undoes our own closing, and never an agent's. Returns whether it is open there now."""
    conversation = connection.event_store.conversation(connection.tenant, remote.thread_id)
    is_open_here = conversation is not None and conversation.status == "open"
    if not (is_open_here and was_closed_by_us(thread, remote.given)):
        return False
    if thread.is_solved:
        with connection.calling():
            connection.connector.reopen_thread(thread)
    # The next closing is an agent's, and it shows only if the thread is first read as open.
    given = remote.given.model_copy(update={"closed_after": None})
    connection.threads.save_applied_labels(remote.thread_id, given)
    connection.threads.touch(remote.thread_id, remote.remote_id, connection.clock())
    return True


def was_closed_by_us(thread: Thread, given: AppliedLabels) -> bool:
    return given.closed_after is not None and given.closed_after == _last_customer_message(thread)


def _may_close(
    ending: Ending, conversation: Conversation, thread: Thread, remote: RemoteThread
) -> bool:
    is_current = conversation.episode.number == ending.number and conversation.status != "open"
    has_person = conversation.is_with_person or thread.assignee or remote.known.agent
    has_news = any(e.author != "us" and e.id not in remote.known.seen for e in thread.messages)
    return is_current and not (thread.is_solved or has_person or has_news)


def _last_customer_message(thread: Thread) -> str | None:
    return next((each.id for each in reversed(thread.messages) if each.author == "customer"), None)
