"""Which tags, group and priority Deskhand may give a thread. What a person has set stays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product, starmap

from deskhand.connectors.contract import Labels, RefusedError, Thread
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.domain.actions import PRIORITIES, Action, Assign, Classify, Escalate
from deskhand.store.repositories.remote_threads import AppliedLabels, RemoteThread
from deskhand.workspace.settings import Connection

NEEDS_PERSON = "deskhand_needs_person"
_INTENT_TAG = "intent_"
_MAX_TAG_LENGTH = 80


def intent_of(tag: str) -> str | None:
    is_intent = tag.startswith(_INTENT_TAG) and len(tag) <= _MAX_TAG_LENGTH
    return tag.removeprefix(_INTENT_TAG).strip() or None if is_intent else None


def is_same_group(group: str | None, other: str | None) -> bool:
    return (group or "").casefold() == (other or "").casefold()


def is_among(group: str | None, groups: Iterable[str | None]) -> bool:
    return any(is_same_group(group, each) for each in groups)


def team_of(group: str | None, settings: Connection) -> str | None:
    """None also when several teams share the group."""
    teams = [team for team, name in settings.groups.items() if is_same_group(group, name)]
    return teams[0] if len(teams) == 1 else None


def labels_for(
    action: Action, thread: Thread, remote: RemoteThread, connection: ActiveConnection
) -> Labels:
    if isinstance(action, Classify):
        tag = "".join(c if c.isalnum() or c in "_-" else "_" for c in _INTENT_TAG + action.intent)
        return Labels(_tags_to_add([tag.lower()[:_MAX_TAG_LENGTH]], thread, remote))
    if not isinstance(action, Assign | Escalate):
        return Labels()
    settings = connection.settings
    group = settings.groups.get(action.team) if _may_set_group(thread, remote, settings) else None
    wanted = min(action.priority, connection.connector.highest_priority, key=PRIORITIES.index)
    priority = wanted if _may_set_priority(thread, remote) else None
    return Labels(
        _tags_to_add([NEEDS_PERSON] if isinstance(action, Escalate) else [], thread, remote),
        None if is_same_group(group, thread.group) else group,
        None if priority == thread.priority else priority,
    )


def apply_labels(
    connection: ActiveConnection, labels: Labels, thread: Thread, remote: RemoteThread
) -> None:
    """Sets as many as the other side accepts, and then raises RefusedError for the rest.

    A refused move must not keep back the tag that calls for a person.
    """
    given = _with_pending(remote.given, labels, thread)
    connection.threads.save_applied_labels(remote.thread_id, given)
    refusals: list[RefusedError] = []
    for accepted in _subsets(labels):
        try:
            if any(_named(accepted)):
                with connection.calling():
                    connection.connector.apply(accepted, thread)
            break
        except RefusedError as error:
            refusals.append(error)
    confirmed = _with_confirmed(given, accepted, thread)
    connection.threads.save_applied_labels(remote.thread_id, confirmed)
    if refusals:
        left_out = " and ".join(each for each in _named(labels) if each not in _named(accepted))
        raise RefusedError(f"{left_out} could not be set: {refusals[0]}")


def _subsets(labels: Labels) -> list[Labels]:
    """From all to none. The priority is given up first, and the tags last."""
    options = (tuple(labels.tags), ()), (labels.group, None), (labels.priority, None)
    return list(starmap(Labels, dict.fromkeys(product(*options))))


def _named(labels: Labels) -> Iterator[str]:
    if labels.group:
        yield f"the group {labels.group}"
    if labels.priority:
        yield f"the priority {labels.priority}"
    yield from (f"the tag {each}" for each in labels.tags)


def _with_pending(given: AppliedLabels, labels: Labels, thread: Thread) -> AppliedLabels:
    """Adds the pending change. Saved before the request, so it is not taken for a person's."""
    return AppliedLabels(
        groups=(thread.group, labels.group) if labels.group else given.groups,
        priorities=(thread.priority, labels.priority) if labels.priority else given.priorities,
        tags=given.tags,
        closed_after=given.closed_after,
        unconfirmed_tags=tuple(dict.fromkeys([*given.unconfirmed_tags, *labels.tags])),
    )


def _with_confirmed(given: AppliedLabels, labels: Labels, thread: Thread) -> AppliedLabels:
    """Confirms `labels`, and whatever `thread` shows of an earlier unanswered attempt."""
    group, priority = labels.group or thread.group, labels.priority or thread.priority
    is_in_group = is_among(group, given.groups[-1:])
    there = [each for each in given.unconfirmed_tags if each in (*thread.tags, *labels.tags)]
    return AppliedLabels(
        groups=given.groups[-1:] if is_in_group else given.groups,
        priorities=(priority,) if priority in given.priorities[-1:] else given.priorities,
        tags=(*given.tags, *there),
        closed_after=given.closed_after,
        unconfirmed_tags=tuple(each for each in given.unconfirmed_tags if each not in there),
    )


def _tags_to_add(tags: Sequence[str], thread: Thread, remote: RemoteThread) -> list[str]:
    """Leaves out tags that we added before: if one is gone, a person removed it."""
    return [each for each in tags if each not in (*thread.tags, *remote.given.tags)]


def _may_set_group(thread: Thread, remote: RemoteThread, settings: Connection) -> bool:
    """Changing the group would also take the ticket from its assignee."""
    if thread.assignee or remote.known.is_moved:
        return False
    if remote.given.groups:
        return is_among(thread.group, remote.given.groups)
    is_unsorted = is_among(thread.group, (None, *settings.inboxes))
    return is_unsorted and is_same_group(thread.group, remote.known.group)


def _may_set_priority(thread: Thread, remote: RemoteThread) -> bool:
    if remote.known.is_ranked:
        return False
    if remote.given.priorities:
        return thread.priority in remote.given.priorities
    return thread.priority in (None, "normal") and thread.priority == remote.known.priority
