"""Which tags, group and priority Deskhand may give a thread. What a person has set stays."""

from collections.abc import Sequence

from deskhand.connectors.contract import Labels, Thread
from deskhand.domain.actions import Action, Assign, Classify, Escalate
from deskhand.store.repositories.remote_threads import AppliedLabels, RemoteThread
from deskhand.workspace.settings import Connection

NEEDS_PERSON = "deskhand_needs_person"
_INTENT_TAG = "intent_"
_LONGEST_TAG = 80


def intent_of(tag: str) -> str | None:
    is_intent = tag.startswith(_INTENT_TAG) and len(tag) <= _LONGEST_TAG
    return tag.removeprefix(_INTENT_TAG).strip() or None if is_intent else None


def is_same(group: str | None, other: str | None) -> bool:
    return (group or "").casefold() == (other or "").casefold()


def team_of(group: str | None, settings: Connection) -> str | None:
    """None also when several teams share the group."""
    teams = [team for team, name in settings.groups.items() if is_same(group, name)]
    return teams[0] if len(teams) == 1 else None


def labels_for(
    action: Action, thread: Thread, remote: RemoteThread, settings: Connection
) -> Labels:
    if isinstance(action, Classify):
        tag = "".join(c if c.isalnum() or c in "_-" else "_" for c in _INTENT_TAG + action.intent)
        return Labels(_new([tag.lower()[:_LONGEST_TAG]], thread, remote))
    if not isinstance(action, Assign | Escalate):
        return Labels()
    group = settings.groups.get(action.team) if _may_move(thread, remote, settings) else None
    priority = action.priority if _may_rank(thread, remote) else None
    return Labels(
        _new([NEEDS_PERSON] if isinstance(action, Escalate) else [], thread, remote),
        None if is_same(group, thread.group) else group,
        None if priority == thread.priority else priority,
    )


def intending(given: AppliedLabels, labels: Labels, thread: Thread) -> AppliedLabels:
    """Noted before the request, so that our own change is never taken for a person's."""
    return AppliedLabels(
        groups=(thread.group, labels.group) if labels.group else given.groups,
        priorities=(thread.priority, labels.priority) if labels.priority else given.priorities,
        tags=given.tags,
        unconfirmed_tags=tuple(dict.fromkeys([*given.unconfirmed_tags, *labels.tags])),
    )


def confirmed(given: AppliedLabels, labels: Labels, thread: Thread) -> AppliedLabels:
    """What `thread` shows of an earlier attempt that got no answer is confirmed with them."""
    group, priority = labels.group or thread.group, labels.priority or thread.priority
    is_in_group = any(is_same(group, each) for each in given.groups[-1:])
    there = [each for each in given.unconfirmed_tags if each in (*thread.tags, *labels.tags)]
    return AppliedLabels(
        groups=given.groups[-1:] if is_in_group else given.groups,
        priorities=(priority,) if priority in given.priorities[-1:] else given.priorities,
        tags=(*given.tags, *there),
        unconfirmed_tags=tuple(each for each in given.unconfirmed_tags if each not in there),
    )


def _new(tags: Sequence[str], thread: Thread, remote: RemoteThread) -> list[str]:
    """One that we added and that is gone was taken off by a person."""
    return [each for each in tags if each not in (*thread.tags, *remote.given.tags)]


def _may_move(thread: Thread, remote: RemoteThread, settings: Connection) -> bool:
    """Changing the group would also take the ticket from its assignee."""
    if thread.assignee or remote.known.is_moved:
        return False
    if remote.given.groups:
        return any(is_same(thread.group, each) for each in remote.given.groups)
    is_unsorted = any(is_same(thread.group, each) for each in (None, *settings.inboxes))
    return is_unsorted and is_same(thread.group, remote.known.group)


def _may_rank(thread: Thread, remote: RemoteThread) -> bool:
    if remote.known.is_ranked:
        return False
    if remote.given.priorities:
        return thread.priority in remote.given.priorities
    return thread.priority in (None, "normal") and thread.priority == remote.known.priority
