"""Turns a person's review into events. The first is always the review's outcome."""

from collections.abc import Callable
from datetime import datetime

from deskhand.domain.actions import Action, Assign, Classify, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation.ownership import is_transfer
from deskhand.domain.payloads import Resolution
from deskhand.domain.ports import Job
from deskhand.domain.reviews import Review, ReviewOutcome
from deskhand.handlers.superseded_drafts import withdrawn
from deskhand.handlers.verify.context_loader import ActionsToCheck
from deskhand.handlers.verify.draft_reviews import approve, record_sent, reject, send_reply
from deskhand.handlers.verify.grading import grade_against, grade_unused_drafts, is_answer_attempt
from deskhand.handlers.verify.move_corrections import first_reading
from deskhand.handlers.verify.ownership import why_not_held_open
from deskhand.handlers.verify.pending_review import CUSTOMER_FACING, PendingReview, RefusalError
from deskhand.handlers.verify.procedure_starts import started, why_invalid, why_not_startable
from deskhand.text.redaction.masking import with_links_restored


def actions_in_review(job: Job) -> ActionsToCheck:
    """The action that the review would send, so that its check context can be loaded."""
    review: Review = job.event.data
    conversation = job.conversation
    if draft := conversation.drafts.get(review.action_id or ""):
        action = draft.action
        if review.text is not None and isinstance(action, Reply):
            text = with_links_restored(review.text, action.text)
            action = action.model_copy(update={"text": text})
        return ActionsToCheck(job, draft.context, draft.message, [action])
    return ActionsToCheck(job, conversation.context, conversation.latest or "", ())


def handle_review(pending: PendingReview) -> list[Model]:
    decisions: dict[str, Callable[[PendingReview], list[Model]]] = {
        "approve": approve,
        "reject": reject,
        "correct": _correct_move if pending.review.move else _correct_labels,
        "start": _start,
        "reply": send_reply,
        "sent": record_sent,
        "hand_back": _hand_back,
        "resolve": _resolve,
        "assign": _hold_open,
        "snooze": _hold_open,
        "reopen": _hold_open,
    }
    decide = decisions.get(pending.review.decision, PendingReview.accepted)
    try:
        _validate(pending)
        return decide(pending)
    except RefusalError as refused:
        return [pending.refusal(refused.why, refused.failures)]


def _validate(pending: PendingReview) -> None:
    review, conversation = pending.review, pending.ctx.conversation
    if conversation.latest is None:
        raise RefusalError(f"there is no conversation {pending.batch.job.event.subject}")
    if review.decision in ("approve", "reject"):
        pending.draft()
    if review.seen is not None and review.seen != conversation.turn:
        raise RefusalError("there is a newer message in this conversation; read it first")
    if review.team and review.team not in pending.ctx.teams:
        raise RefusalError(f"there is no team called {review.team}")
    if conflict := pending.conflict:
        raise RefusalError(conflict.words)


def _correct_labels(pending: PendingReview) -> list[Model]:
    review, conversation = pending.review, pending.ctx.conversation
    labels: list[Action] = []
    if review.intent:
        if review.intent not in pending.intents(pending.ctx.tenant):
            raise RefusalError(f"there is no intent called {review.intent}")
        labels.append(Classify(intent=review.intent, confidence=1))
    is_moved = is_transfer(conversation, review.team)
    deadline, reminder = pending.deadline() if is_moved else (None, [])
    if review.team:
        labels.append(_route_to(pending, review.team, deadline))
    grades = [grade for each in labels for grade in grade_against(conversation, each)]
    dialogue, kinds = conversation.dialogue, {each.type for each in labels}
    is_new = review.intent and dialogue and dialogue.intent != review.intent
    redrafted = _redraft(pending, review.intent) if is_new else []
    if redrafted:
        grades += grade_unused_drafts(conversation)
        kinds |= {"route", *CUSTOMER_FACING}
    ended = withdrawn(conversation, f"{review.reviewer} corrected it", kinds)
    effects = [*ended, *map(pending.approved, labels), *redrafted, *reminder]
    return pending.accepted(grades, *effects, deadline=deadline)


def _correct_move(pending: PendingReview) -> list[Model]:
    job, conversation = pending.batch.job, pending.ctx.conversation
    message = pending.review.message or conversation.closing or conversation.latest
    if (reading := first_reading(pending.reopener.events, job.event.key, message)) is None:
        raise RefusalError(f"the customer wrote no message {message} in this conversation")
    outcome = ReviewOutcome(review=pending.review, accepted=True, message=message)
    return [outcome, *pending.reopener.after_correction(job, reading, job.event.time)]


def _start(pending: PendingReview) -> list[Model]:
    review, ctx = pending.review, pending.ctx
    conversation, context = ctx.conversation, ctx.context
    why = why_invalid(review, ctx.workspace) or why_not_startable(conversation, context)
    if why or context is None:
        raise RefusalError(str(why))
    reading = started(review, ctx.workspace, conversation, context, pending.now)
    why = f"{review.reviewer} started {review.intent}"
    ended = withdrawn(conversation, why, ["route", *CUSTOMER_FACING])
    return pending.accepted(grade_unused_drafts(conversation), *ended, reading)


def _route_to(pending: PendingReview, team: str, deadline: datetime | None = None) -> Assign:
    conversation = pending.ctx.conversation
    return Assign(
        team=team,
        priority=conversation.priority,
        deadline=deadline or conversation.deadline or pending.now,
        reason=f"chosen by {pending.review.reviewer}",
    )


def _hand_back(pending: PendingReview) -> list[Model]:
    """Drafts again: a draft made while a person had the ticket reached no other helpdesk."""
    conversation = pending.ctx.conversation
    is_drafted = any(is_answer_attempt(each.action) for each in conversation.drafts.values())
    if (is_drafted and not conversation.with_agent) or not (redrafted := _redraft(pending, None)):
        return pending.accepted()
    why = f"{pending.review.reviewer} handed it back"
    ended = withdrawn(conversation, why, ["route", *CUSTOMER_FACING])
    return pending.accepted((), *ended, *redrafted)


def _redraft(pending: PendingReview, intent: str | None) -> list[Model]:
    """Sends the request through the stages once more, if it still lacks an answer."""
    context, conversation = pending.ctx.context, pending.ctx.conversation
    dialogue = conversation.dialogue
    if not (context and dialogue) or dialogue.is_withdrawn or conversation.status != "open":
        return []
    requests = (dialogue.with_intent(intent) if intent else dialogue).requests
    changes = {"requests": requests, "redone_for": pending.review.reviewer}
    return [context.interpretation.model_copy(update=changes)]


def _hold_open(pending: PendingReview) -> list[Model]:
    review, conversation = pending.review, pending.ctx.conversation
    if why := why_not_held_open(review, conversation, pending.find_staff, pending.now):
        raise RefusalError(why)
    deadline, reminder = pending.deadline()
    return pending.accepted((), *reminder, deadline=deadline)


def _resolve(pending: PendingReview) -> list[Model]:
    """A waiting draft is not graded, because a ticket can be resolved for other reasons."""
    review, conversation = pending.review, pending.ctx.conversation
    team = review.team or conversation.team or pending.ctx.workspace.settings.default_team
    grades = grade_against(conversation, _route_to(pending, team)) if review.team else []
    ended = withdrawn(conversation, f"{review.reviewer} resolved the ticket")
    resolution = Resolution(**pending.about, reviewer=review.reviewer, team=team)
    return pending.accepted(grades, *ended, resolution)
