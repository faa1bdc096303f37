"""How each event moves a conversation towards its ending."""

from collections.abc import Sequence
from datetime import datetime

from deskhand.domain.actions import Assign, Call, Escalate, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation.dialogue import Dialogue
from deskhand.domain.conversation.episode import Episode
from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.endings import Ending, Outcome, QuietCheck, RequestSummary
from deskhand.domain.moves import PLEASANTRIES, WITHDRAWALS
from deskhand.domain.payloads import Delivery, Interpretation, Request, Resolution, Verdict
from deskhand.domain.reviews import ReviewOutcome

_MAX_REQUESTS = 50


def next_episode(
    before: ConversationState, after: ConversationState, data: Model, at: datetime
) -> Episode:
    """`after` is the state with the event applied to all but its episode."""
    episode = before.episode
    match data:
        case Interpretation(role="request"):
            episode = _on_request(before, after, data)
        case Interpretation(role="closing") if not before.has_newer_request(data.written_at):
            episode = _on_closing(after, data, at)
        case Verdict(action=Assign() | Escalate()) if data.action.status != "blocked":
            episode = _with_labels(after, is_current=after.is_latest(data.message))
        case ReviewOutcome() if data.review.decision == "correct":
            episode = _with_labels(after, is_current=True)
        case Delivery(action=Reply() | Call()):
            episode = _on_delivery(before, after, data, at)
        case Delivery(action=Escalate()):
            return _handed_over(episode, before)
        case Resolution() if episode.requests and episode.is_under_way and not _is_served(before):
            return _handed_over(episode, before)
        case Ending(outcome="assumed" | "abandoned" | "handed_over") if episode.is_under_way:
            # These endings can follow from silence, so no earlier event may have applied them.
            return episode.with_outcome(data.outcome)
        case QuietCheck():
            return episode.changed(check_at=data.due_at)
    is_taken = after.with_agent and after.dialogue is not None
    return _handed_over(episode, after) if is_taken else episode


def outcome_if_quiet(state: ConversationState) -> Outcome | None:
    """None if it has ended, or if the next word is ours and not the customer's."""
    episode = state.episode
    if not (episode.is_under_way and episode.requests and episode.quiet_since):
        return None
    if _is_our_turn(state):
        return None
    if episode.had_person:
        return "handed_over"
    return "assumed" if _is_served(state) else "abandoned"


def _on_request(
    before: ConversationState, after: ConversationState, message: Interpretation
) -> Episode:
    episode, asked = before.episode, _summaries(after.dialogue)
    if not asked:
        return episode
    if not (episode.is_under_way or before.is_with_person or message.redone_for):
        resumed = [e for e in episode.requests if message.continues or e.id in _ids(asked)]
        episode = episode.changed(
            requests=tuple(
                e for e in resumed if e.id in _ids(asked) or e.id in _open(before.dialogue)
            ),
            reviewed=episode.reviewed and bool(resumed),
            had_person=episode.had_person and bool(resumed),
        ).with_outcome("reopened")
    known = episode.requests
    if message.continues or message.redone_for:
        # Further words may replace or split an open request, and that makes no new one.
        replaced = _open(before.dialogue) - _ids(asked)
        known = tuple(each for each in known if each.id not in replaced)
        intents = {each.intent for each in known}
        new = {e.intent: e for e in reversed(asked) if e.intent not in intents}
        asked = [each for each in asked if each.id in _ids(known) or each in new.values()]
    merged = {each.id: each for each in known}
    for each in asked:
        first = merged.get(each.id, each)
        merged[each.id] = first.model_copy(update={"intent": each.intent, "answered": False})
    return episode.changed(requests=tuple(merged.values())[-_MAX_REQUESTS:])


def _on_closing(state: ConversationState, message: Interpretation, at: datetime) -> Episode:
    episode = state.episode
    if state.is_with_person or not episode.requests:
        return episode
    if message.move in WITHDRAWALS and episode.is_under_way:
        return episode.with_outcome("withdrawn")
    may_confirm = (episode.is_under_way or episode.outcome == "assumed") and not episode.had_person
    if message.move in ("thanks", "helped") and may_confirm and _is_served(state):
        return episode.with_outcome("confirmed")
    return episode.changed(quiet_since=episode.quiet_since and at)


def _with_labels(state: ConversationState, *, is_current: bool) -> Episode:
    """The conversation's team is its main request's. The others keep the team that they had."""
    main = state.dialogue.requests[0] if state.dialogue and is_current else None
    requests = (
        each.model_copy(update={"team": state.team, "intent": main.intent})
        if main and each.id == _id(main)
        else each.model_copy(update={"team": each.team or state.team})
        for each in state.episode.requests
    )
    return state.episode.changed(requests=tuple(requests))


def _on_delivery(
    before: ConversationState, after: ConversationState, delivery: Delivery, at: datetime
) -> Episode:
    episode, action = after.episode, delivery.action
    done = _open(before.dialogue) - _open(after.dialogue)
    if isinstance(action, Call) and action.request:
        done.add(action.request)
    return episode.changed(
        requests=tuple(
            each.model_copy(update={"answered": True}) if each.id in done else each
            for each in episode.requests
        ),
        reviewed=episode.reviewed or bool(delivery.approved_by),
        quiet_since=at,
    )


def _handed_over(episode: Episode, state: ConversationState) -> Episode:
    if episode.outcome == "handed_over":
        return episode
    # A conversation that was stored before there were episodes has only its dialogue.
    stored = (e.model_copy(update={"team": state.team}) for e in _summaries(state.dialogue))
    return episode.changed(requests=episode.requests or tuple(stored)).with_outcome("handed_over")


def _is_our_turn(state: ConversationState) -> bool:
    is_drafted = any(each.action.type in ("reply", "call") for each in state.drafts.values())
    is_unanswered = state.status == "open" and not state.has_call_for(state.latest or "")
    return state.is_with_person or is_drafted or is_unanswered


def _is_served(state: ConversationState) -> bool:
    """Whether an answer was delivered, and no request is open."""
    answered = _ids([each for each in state.episode.requests if each.answered])
    is_open = bool(_open(state.dialogue) - answered)
    return bool(answered) and not is_open and not _is_our_turn(state)


def _summaries(dialogue: Dialogue | None) -> list[RequestSummary]:
    if dialogue is None:
        return []
    return [
        RequestSummary(
            id=_id(each), intent=each.intent, written_at=each.written_at or dialogue.written_at
        )
        for each in dialogue.requests
        if each.move not in PLEASANTRIES
    ]


def _open(dialogue: Dialogue | None) -> set[str]:
    requests = dialogue.open_requests if dialogue else ()
    return {_id(each) for each in requests if each.move not in PLEASANTRIES}


def _id(request: Request) -> str:
    """Requests that were stored before they had ids are told apart by their intent."""
    return request.id or request.intent


def _ids(requests: Sequence[RequestSummary]) -> set[str]:
    return {each.id for each in requests}
