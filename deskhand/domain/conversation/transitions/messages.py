"""How a customer's or an agent's message changes a conversation."""

from deskhand.domain.conversation.dialogue import Dialogue
from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.conversation.transitions.common import (
    add_agent_reply,
    add_note,
    change_dialogue,
    mark_answered,
    with_turn,
)
from deskhand.domain.moves import WITHDRAWALS
from deskhand.domain.payloads import Interpretation, Turn
from deskhand.domain.util.strings import one_line

_MAX_TITLE_LENGTH = 140


def on_message(state: ConversationState, message: Interpretation) -> bool:
    is_first = not state.title and message.role != "agent_note"
    if is_first:
        state.title = one_line(message.subject.strip() or message.text, _MAX_TITLE_LENGTH)
        state.opening = state.opening or message.message
    match message.role:
        case "request":
            _on_request(state, message)
        case "closing":
            _on_closing(state, message)
        case "agent_note":
            add_note(state, message.text)
        case "agent_reply":
            add_agent_reply(state, message.text)
            # A reply written before the latest request does not answer that request.
            if not state.has_newer_request(message.written_at):
                mark_answered(state)
                change_dialogue(state, open=())
                state.drafts = {}
        case _:
            return is_first
    return True


def _on_request(state: ConversationState, message: Interpretation) -> None:
    previous, is_redone = state.dialogue, message.redone_for is not None
    is_waiting = previous is not None and (state.status == "open" or message.continues)
    times = [message.written_at, *([previous.waiting_since] if previous and is_waiting else [])]
    question = previous.question_before(message.written_at) if previous else None
    state.dialogue = Dialogue(
        message=message.message,
        written_at=max(message.written_at, (previous or message).written_at),
        waiting_since=min(times),
        requests=tuple(
            each.model_copy(update={"fields": message.fields_of(each)}) for each in message.requests
        ),
        open=tuple(each.id for each in message.requests),
        signals=message.signals,
        consent=question.confirms if question and message.move == "agree" else None,
        last_answer=previous.last_answer if previous else None,
        topic=previous.topic if previous else {},
        redone=is_redone,
    )
    if is_redone:
        # A person's redraft may keep the customer's yes, and never makes one.
        is_same_yes = previous and previous.message == message.message and message.move == "agree"
        change_dialogue(state, consent=previous.consent if previous and is_same_yes else None)
    # A closing that a person has reopened is a new request.
    if is_redone and message.message != state.closing:
        state.status, state.escalated, state.approved_reply = "open", False, None
        return
    state.closing = state.snoozed_until = state.passed_on_by = None
    state.status = "open"
    state.requester = message.customer
    text = message.text if previous else message.requests[0].text
    state.turns = with_turn(state.turns, Turn(author="customer", text=text))
    state.turn += 1
    state.drafts, state.proposals = {}, {}
    state.context = state.approved_reply = None


def _on_closing(state: ConversationState, message: Interpretation) -> None:
    """A closing starts no request, so the drafts for the request before it still stand."""
    state.requester = state.requester or message.customer
    state.closing, state.snoozed_until = message.message, None
    state.turn += 1
    if state.has_newer_request(message.written_at):
        return
    is_withdrawn = message.move in WITHDRAWALS
    if is_withdrawn:
        change_dialogue(state, open=(), question=None, consent=None, is_withdrawn=True)
    elif message.move != "thanks":
        # "Give me a minute" or "it turned out fine" casts doubt on an earlier yes.
        change_dialogue(state, consent=None)
    if state.dialogue is None or (is_withdrawn and not state.is_with_person):
        if state.status == "open":
            mark_answered(state)
    elif state.with_agent and (is_withdrawn or "?" in "".join(state.replies[-1:])):
        # It may be the answer to the agent's own question, or stop what they are about to do.
        state.status = "open"
