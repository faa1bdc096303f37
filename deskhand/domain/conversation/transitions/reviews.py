"""How a person's accepted review changes a conversation."""

from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.conversation.transitions.common import (
    add_agent_reply,
    add_note,
    change_dialogue,
    mark_answered,
)
from deskhand.domain.payloads import Resolution
from deskhand.domain.reviews import Review


def on_review(state: ConversationState, review: Review) -> bool:
    if review.decision in ("take_over", "assign", "snooze", "sent", "hand_back", "resolve"):
        state.passed_on_by = None
    match review.decision:
        case "note":
            add_note(state, review.text or "")
        case "take_over":
            state.with_agent, state.assignee, state.snoozed_until = True, review.reviewer, None
        case "reply":
            state.with_agent, state.assignee = True, review.reviewer
            state.status, state.escalated = "open", False
        case "sent":
            add_agent_reply(state, review.text or "")
            mark_answered(state)
            change_dialogue(state, open=())
            state.assignee = review.reviewer
        case "hand_back":
            _unassign(state)
        case "correct" if review.move:
            _on_corrected_move(state, review)
        case "correct":
            _on_corrected_labels(state, review)
            return bool(review.team or state.dialogue)
        case _:
            return False
    return True


def _on_corrected_labels(state: ConversationState, review: Review) -> None:
    if review.team not in (None, state.team) and state.status == "open":
        state.passed_on_by = review.reviewer
    if review.team:
        state.team, state.is_team_chosen = review.team, True
    if review.intent and state.dialogue:
        state.dialogue = state.dialogue.with_intent(review.intent)


def _on_corrected_move(state: ConversationState, review: Review) -> None:
    """A correction can withdraw the customer's yes, but never supplies one."""
    message = review.message or state.closing or state.latest
    if review.move != "agree" and message == state.latest:
        change_dialogue(state, consent=None)


def on_resolution(state: ConversationState, resolution: Resolution) -> None:
    state.status, state.deadline = "resolved", None
    state.team, state.is_team_chosen = resolution.team, False
    state.drafts = {}
    state.automatic_replies = 0
    change_dialogue(state, open=(), question=None, consent=None)
    _unassign(state)


def _unassign(state: ConversationState) -> None:
    state.escalated = state.with_agent = state.is_held_open = False
    state.assignee = state.snoozed_until = None
