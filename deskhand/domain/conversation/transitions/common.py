"""The changes to a conversation that more than one kind of event makes."""

import re

from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.payloads import Turn

MAX_REPLIES = 5
_MAX_TURNS = 8
_TURN_START = re.compile(r"(?s:.{0,300})(?:[^\n.!?]|[.!?](?=\S)){0,700}[.!?]?")
_MAX_NOTES = 20
_MAX_NOTE_LENGTH = 5_000


def with_turn(turns: tuple[Turn, ...], turn: Turn) -> tuple[Turn, ...]:
    """Adds the turn's start, cut at a sentence's end so that personal data is still recognised."""
    start = Turn(author=turn.author, text=_TURN_START.findall(turn.text.strip()[:1_001])[0])
    return (*turns, start)[-_MAX_TURNS:]


def add_note(state: ConversationState, text: str) -> None:
    state.notes = (*state.notes, text[:_MAX_NOTE_LENGTH])[-_MAX_NOTES:]


def add_agent_reply(state: ConversationState, text: str) -> None:
    """For a reply that an agent sent from another helpdesk or a mail client."""
    state.replies = (*state.replies, text)[-MAX_REPLIES:]
    state.turns = with_turn(state.turns, Turn(author="agent", text=text))
    state.with_agent, state.escalated = True, False
    # The customer's next yes answers the agent, and no longer our summary.
    change_dialogue(state, question=None)
    state.turn += 1


def change_dialogue(state: ConversationState, **changes: object) -> None:
    if state.dialogue:
        state.dialogue = state.dialogue.model_copy(update=changes)


def mark_answered(state: ConversationState) -> None:
    state.status, state.deadline = "answered", None
    state.is_held_open, state.snoozed_until = False, None
