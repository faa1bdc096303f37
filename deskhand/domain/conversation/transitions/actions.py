"""How an action's verdict, and then its delivery, change a conversation."""

from datetime import datetime

from deskhand.domain.actions import SUPERSEDED, Assign, Call, Escalate, EscalationReason, Reply
from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.conversation.transitions.common import (
    MAX_REPLIES,
    change_dialogue,
    mark_answered,
    with_turn,
)
from deskhand.domain.payloads import Delivery, Turn, Verdict

_MAX_ENDINGS = 10


def on_verdict(state: ConversationState, verdict: Verdict) -> None:
    action = verdict.action
    state.opening = state.opening or verdict.message
    _end_draft(state, verdict)
    state.cleared = {id: each for id, each in state.cleared.items() if id != action.id}
    if action.status == "blocked":
        if state.provisional and state.provisional.action.id == action.id:
            state.provisional, state.escalated = None, False
        return
    is_current = state.dialogue is None or state.is_latest(verdict.message)
    if action.status == "automatic" or verdict.approved_by:
        state.cleared = state.cleared | {action.id: action.fingerprint}
    elif is_current:
        state.drafts = state.drafts | {action.id: verdict}
    _on_held(state, verdict)
    if verdict.approved_by:
        if isinstance(action, Reply | Call):
            _on_approved(state, verdict)
        return
    if is_current:
        state.context = verdict.context or state.context
        if verdict.grant and not state.is_redone:
            _keep_for_grading(state, verdict)
    if isinstance(action, Assign | Escalate):
        _assign(state, action, verdict)


def _on_approved(state: ConversationState, verdict: Verdict) -> None:
    """A new reply ends a transfer or a snooze, unless it was written as a part of it."""
    is_part = state.passed_on_by == verdict.approved_by or (
        verdict.held is not None and verdict.held.was_approved
    )
    if verdict.resolves or not is_part:
        state.is_held_open, state.snoozed_until = False, None
    state.turn += 1
    state.warnings, state.passed_on_by = (), None


def _on_held(state: ConversationState, verdict: Verdict) -> None:
    """Approving what a pause held ends the escalation that the pause caused."""
    if (hold := verdict.held) is None:
        return
    if not verdict.approved_by:
        # A reply that was stopped in the outbox had been counted as sent.
        if isinstance(verdict.action, Reply) and state.replies[-1:] == (verdict.action.text,):
            state.replies = state.replies[:-1]
    elif not hold.was_escalated:
        state.escalated = False


def _keep_for_grading(state: ConversationState, verdict: Verdict) -> None:
    """Keeps the first proposal of each type. A procedure's later call replaces the earlier one."""
    type = verdict.action.type
    if type not in state.proposals or (type == "call" and state.has_call_for(verdict.message)):
        state.proposals = state.proposals | {type: verdict}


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


def _assign(state: ConversationState, action: Assign | Escalate, verdict: Verdict) -> None:
    """A route applies before it is reviewed, because the team that it names does the review."""
    if not state.is_team_chosen:
        state.team = action.team
    state.priority = action.priority
    is_sooner = action.deadline and not (state.deadline and state.deadline <= action.deadline)
    if is_sooner and (state.dialogue or not state.closing):
        state.deadline, state.deadline_message = action.deadline, verdict.message
    if isinstance(action, Escalate):
        # The first reason says more than the reminder of a deadline that follows it.
        if not (state.escalated and action.reason == EscalationReason.DEADLINE):
            state.reason = action.reason
        state.provisional = verdict if action.provisional and not state.escalated else None
        state.escalated, state.snoozed_until = True, None
        if action.reason == EscalationReason.UNDELIVERED:
            state.status = "open"


def on_delivery(state: ConversationState, delivery: Delivery, at: datetime) -> None:
    action = delivery.action
    question = state.dialogue.question if state.dialogue else None
    if isinstance(action, Reply) and question and question.confirms:
        # The customer's next "yes" or "ok" answers this reply, and no longer the summary before it.
        change_dialogue(state, question=None)
    state.cleared = {id: each for id, each in state.cleared.items() if id != action.id}
    if isinstance(action, Escalate):
        state.provisional = None
    elif isinstance(action, Call):
        state.calls = (*state.calls, (delivery.message, action.workflow))
        state.approved_reply = action.then.text if action.then and delivery.approved_by else None
        # The cap on automatic replies is there to stop loops. A call shows that this is none.
        state.automatic_replies = 0
        change_dialogue(state, consent=None)
    elif isinstance(action, Reply) and delivery.message == state.closing:
        state.was_courteous = True
        state.automatic_replies += 1
    elif isinstance(action, Reply):
        _on_reply(state, delivery, action, at)


def _on_reply(state: ConversationState, delivery: Delivery, reply: Reply, at: datetime) -> None:
    state.replies = (*state.replies, reply.text)[-MAX_REPLIES:]
    if reply.purpose == "answer":
        state.turns = with_turn(state.turns, Turn(author="agent", text=reply.text))
    if not delivery.approved_by:
        state.automatic_replies += 1
        state.turn += 1
    is_latest = state.is_latest(delivery.message)
    # The customer still waits for the person who was promised, or for a later message's answer.
    is_waiting = reply.purpose == "acknowledge" or state.escalated or not is_latest
    if not (is_waiting or state.is_held_open) and state.status != "resolved":
        mark_answered(state)
    if state.dialogue and is_latest:
        state.dialogue = state.dialogue.after_reply(delivery, reply, at)
