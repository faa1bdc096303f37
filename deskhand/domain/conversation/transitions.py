"""How each event changes a conversation.

The transitions assign to a shallow copy of the state. They replace its dictionaries and never
change them in place, because the previous conversation shares them.
"""

import re

from deskhand.domain.actions import SUPERSEDED, Assign, Call, Escalate, EscalationReason, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation.state import ConversationState, Task
from deskhand.domain.payloads import Delivery, Interpretation, Resolution, Turn, Verdict
from deskhand.domain.reviews import Review, ReviewOutcome
from deskhand.domain.util.strings import one_line

_MAX_REPLIES = 5
_MAX_TURNS = 8
_TURN_START = re.compile(r"(?s:.{0,300})(?:[^\n.!?]|[.!?](?=\S)){0,700}[.!?]?")
_MAX_NOTES = 20
_MAX_ENDINGS = 10
_MAX_NOTE_LENGTH = 5_000
_MAX_TITLE_LENGTH = 140


def apply(state: ConversationState, data: Model) -> bool:
    """Applies an event's payload to the state, and returns whether any transition ran."""
    match data:
        case Interpretation():
            return _on_message(state, data)
        case ReviewOutcome(accepted=True):
            return _on_review(state, data.review)
        case Verdict():
            _on_verdict(state, data)
        case Delivery():
            _on_delivery(state, data)
        case Resolution():
            _on_resolution(state, data)
        case _:
            return False
    return True


def _on_message(state: ConversationState, message: Interpretation) -> bool:
    is_first = not state.title and message.role != "agent_note"
    if is_first:
        state.title = one_line(message.subject.strip() or message.text, _MAX_TITLE_LENGTH)
        state.opening = state.opening or message.message
    match message.role:
        case "request":
            _on_request(state, message)
        case "agent_note":
            _add_note(state, message.text)
        case "agent_reply":
            _add_agent_reply(state, message.text)
            # A reply written before the latest request does not answer that request.
            if not state.has_newer_request(message.written_at):
                _mark_answered(state)
                state.drafts = {}
        case _:
            return is_first
    return True


def _on_request(state: ConversationState, message: Interpretation) -> None:
    previous, is_redone = state.task, message.redone_for is not None
    state.task = Task(
        message=message.message,
        written_at=message.written_at,
        requests=message.requests,
        fields=message.fields,
        signals=message.signals,
        questions=previous.questions if previous and message.continues else 0,
        redone=is_redone,
        earlier_at=previous.waiting_since if previous and state.status == "open" else None,
    )
    if previous and (message.continues or is_redone):
        state.task = state.task.continuing(previous, None if is_redone else message.text)
    if is_redone:
        state.escalated = False
        return
    state.status = "open"
    state.requester = message.customer
    text = message.text if previous else message.requests[0].text
    state.turns = with_turn(state.turns, Turn(author="customer", text=text))
    state.turn += 1
    state.drafts, state.proposals = {}, {}
    state.context = state.approved_reply = None


def _on_verdict(state: ConversationState, verdict: Verdict) -> None:
    action = verdict.action
    state.opening = state.opening or verdict.message
    _end_draft(state, verdict)
    state.cleared = {id: each for id, each in state.cleared.items() if id != action.id}
    if action.status == "blocked":
        return
    is_current = state.task is None or state.is_latest(verdict.message)
    if action.status == "automatic" or verdict.approved_by:
        state.cleared = state.cleared | {action.id: action.fingerprint}
    elif is_current:
        state.drafts = state.drafts | {action.id: verdict}
    if verdict.approved_by:
        if isinstance(action, Reply | Call):
            state.turn += 1
        return
    if is_current:
        state.context = verdict.context or state.context
        if verdict.grant and not (state.task and state.task.redone):
            state.proposals = {action.type: verdict, **state.proposals}
    if isinstance(action, Assign | Escalate):
        _assign(state, action)


def _end_draft(state: ConversationState, verdict: Verdict) -> None:
    """Removes the action's draft, and records why for a reviewer who still has it open."""
    action = verdict.action
    was_waiting = action.id in state.drafts
    state.drafts = {id: each for id, each in state.drafts.items() if id != action.id}
    if action.checks and (was_waiting or action.checks[0].check == SUPERSEDED):
        why = action.checks[0].reason
    elif verdict.approved_by and was_waiting:
        why = f"{verdict.approved_by} has already approved it"
    else:
        return
    state.endings = dict([*state.endings.items(), (action.id, why)][-_MAX_ENDINGS:])


def _assign(state: ConversationState, action: Assign | Escalate) -> None:
    """A route applies before it is reviewed, because the team that it names does the review."""
    if not state.is_team_chosen:
        state.team = action.team
    state.priority = action.priority
    state.deadline = min(filter(None, [state.deadline, action.deadline]), default=None)
    if isinstance(action, Escalate):
        # The first reason says more than the reminder of a deadline that follows it.
        if not (state.escalated and action.reason == EscalationReason.DEADLINE):
            state.reason = action.reason
        state.escalated = True
        if action.reason == EscalationReason.UNDELIVERED:
            state.status = "open"


def _on_delivery(state: ConversationState, delivery: Delivery) -> None:
    action = delivery.action
    state.cleared = {id: each for id, each in state.cleared.items() if id != action.id}
    if isinstance(action, Call):
        state.calls = (*state.calls, (delivery.message, action.workflow))
        state.approved_reply = action.then.text if action.then and delivery.approved_by else None
    if not isinstance(action, Reply):
        return
    state.replies = (*state.replies, action.text)[-_MAX_REPLIES:]
    if action.purpose == "answer":
        state.turns = with_turn(state.turns, Turn(author="agent", text=action.text))
    if not delivery.approved_by:
        state.automatic_replies += 1
        state.turn += 1
    is_latest = state.is_latest(delivery.message)
    # The customer still waits for the person who was promised, or for a later message's answer.
    is_waiting = action.purpose == "acknowledge" or state.escalated or not is_latest
    if not is_waiting and state.status != "resolved":
        _mark_answered(state)
    if action.purpose == "clarify" and state.task and is_latest:
        state.task = state.task.asking(action.asks)


def _on_review(state: ConversationState, review: Review) -> bool:
    match review.decision:
        case "note":
            _add_note(state, review.text or "")
        case "take_over":
            state.with_agent, state.assignee = True, review.reviewer
        case "reply":
            state.with_agent, state.assignee = True, review.reviewer
            state.status, state.escalated = "open", False
        case "sent":
            _add_agent_reply(state, review.text or "")
            _mark_answered(state)
            state.assignee = review.reviewer
        case "hand_back":
            _unassign(state)
        case "correct":
            if review.team:
                state.team, state.is_team_chosen = review.team, True
            if review.intent and state.task:
                state.task = state.task.with_intent(review.intent)
            return bool(review.team or state.task)
        case _:
            return False
    return True


def _on_resolution(state: ConversationState, resolution: Resolution) -> None:
    state.status, state.deadline = "resolved", None
    state.team, state.is_team_chosen = resolution.team, False
    state.drafts = {}
    state.automatic_replies = 0
    _unassign(state)


def with_turn(turns: tuple[Turn, ...], turn: Turn) -> tuple[Turn, ...]:
    """Keeps its start, in whole lines and sentences, so that personal data is still recognised."""
    start = Turn(author=turn.author, text=_TURN_START.findall(turn.text.strip()[:1_001])[0])
    return (*turns, start)[-_MAX_TURNS:]


def _add_note(state: ConversationState, text: str) -> None:
    state.notes = (*state.notes, text[:_MAX_NOTE_LENGTH])[-_MAX_NOTES:]


def _add_agent_reply(state: ConversationState, text: str) -> None:
    """For a reply that an agent sent from another helpdesk or a mail client."""
    state.replies = (*state.replies, text)[-_MAX_REPLIES:]
    state.turns = with_turn(state.turns, Turn(author="agent", text=text))
    state.with_agent, state.escalated = True, False
    state.turn += 1


def _mark_answered(state: ConversationState) -> None:
    state.status, state.deadline = "answered", None


def _unassign(state: ConversationState) -> None:
    state.escalated = state.with_agent = False
    state.assignee = None
