"""The reviews that settle a waiting draft: approve it, reject it, or reply in its place."""

from dataclasses import replace
from datetime import datetime

from deskhand.domain.actions import Call, Failure, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation.ownership import announces_transfer, why_not_resolving
from deskhand.domain.ports import MAYBE_DONE_ALREADY
from deskhand.handlers.superseded_drafts import withdrawn
from deskhand.handlers.verify.checks import run_checks
from deskhand.handlers.verify.checks.registry import DRAFTS_ONLY, OVERRIDABLE
from deskhand.handlers.verify.grading import grade_against, grade_proposal, grade_unused_drafts
from deskhand.handlers.verify.overrides import is_overridden, warning_ids
from deskhand.handlers.verify.own_records import check_with_own_records
from deskhand.handlers.verify.passage_citations import citing_passages
from deskhand.handlers.verify.pending_review import CUSTOMER_FACING, PendingReview, RefusalError


def approve(pending: PendingReview) -> list[Model]:
    review, draft, [action] = pending.review, pending.draft(), pending.batch.actions
    if review.text is not None and not isinstance(action, Reply):
        raise RefusalError(f"only a reply's text can be edited, and this is a {action.type}")
    is_shadow = draft.grant and draft.grant.mode == "shadow"
    if review.resolve and (why := why_not_resolving(pending.ctx.conversation, draft, action)):
        raise RefusalError(why)
    draft = draft.model_copy(update={"resolves": review.resolve or draft.resolves})
    grades, ctx = grade_against(pending.ctx.conversation, action), pending.ctx
    if isinstance(action, Reply) and isinstance(draft.action, Reply) and action != draft.action:
        action, ctx = citing_passages(action, replace(ctx, edited_from=draft.action.text))
    elif isinstance(action, Reply) and draft.held and draft.held.was_approved:
        # It cites the passages that a person put in, which the stored evidence lacks.
        _, ctx = citing_passages(action, ctx)
    if is_shadow:
        return pending.accepted(grades, draft.blocked("shadow", "it was only a shadow"))
    failures = check_with_own_records(pending.checks, action, ctx, pending.now)
    if draft.held and draft.held.was_approved and action == draft.action:
        # These warnings are about the wording, which a person had already settled.
        failures = [each for each in failures if each.check not in OVERRIDABLE]
    if isinstance(action, Reply | Call):
        _check_may_send(pending)
        failures += _restore_warning(pending)
    if not failures or is_overridden(failures, review, ctx.conversation):
        approval = {"approved_by": review.reviewer, "overridden": tuple(failures)}
        return pending.accepted(grades, draft.model_copy(update={"action": action, **approval}))
    # The draft stays, so that the reviewer can fix the text or override the warning.
    if warning_ids(failures, review) or action != draft.action:
        raise RefusalError("it did not pass the checks", failures)
    refusal = pending.refusal("it no longer passes the checks", failures)
    return [refusal, *pending.blocked(draft, action.blocked(*failures))]


def reject(pending: PendingReview) -> list[Model]:
    review, draft = pending.review, pending.draft()
    why = f"rejected by {review.reviewer}: {review.reason or 'no reason given'}"
    blocked = draft.action.blocked(Failure(check="review", reason=why))
    grades = grade_proposal(pending.ctx.conversation, blocked.type, "rejected")
    return pending.accepted(grades, *pending.blocked(draft, blocked))


def send_reply(pending: PendingReview) -> list[Model]:
    """A person's own words need no source, but may leak no more than a draft."""
    _check_may_send(pending)
    written = Reply(purpose="answer", text=pending.review.text or "")
    reply, ctx = citing_passages(written, pending.ctx)
    checks = {name: check for name, check in pending.checks.items() if name not in DRAFTS_ONLY}
    failures = run_checks(checks, reply, ctx)
    if failures and not is_overridden(failures, pending.review, ctx.conversation):
        raise RefusalError("it did not pass the checks", failures)
    approved = pending.approved(reply).model_copy(update={"overridden": tuple(failures)})
    is_moved = announces_transfer(ctx.conversation, pending.review)
    deadline, reminder = pending.deadline() if is_moved else (None, [])
    return [*record_sent(pending, deadline), approved, *reminder]


def record_sent(pending: PendingReview, deadline: datetime | None = None) -> list[Model]:
    review, conversation = pending.review, pending.ctx.conversation
    ended = withdrawn(conversation, f"{review.reviewer} has replied", CUSTOMER_FACING)
    # An incident's reply was written for many tickets, without a look at this one's draft.
    is_compared = review.incident is None
    grades = grade_unused_drafts(conversation, review.text) if is_compared else []
    return pending.accepted(grades, *ended, deadline=deadline)


def _check_may_send(pending: PendingReview) -> None:
    """`deliver` would stop it too, but only after the reviewer was told that it would go."""
    if pending.controls is None:
        return
    restore = pending.controls.last_restore()
    if restore and pending.now <= restore.restored_at:
        raise RefusalError(MAYBE_DONE_ALREADY.reason, [MAYBE_DONE_ALREADY])
    if pending.controls.is_paused(pending.ctx.tenant):
        raise RefusalError("sending is paused, so nothing can go out until an admin resumes it")


def _restore_warning(pending: PendingReview) -> list[Failure]:
    restore = pending.controls and pending.controls.last_restore()
    dialogue = pending.ctx.conversation.dialogue
    is_doubtful = restore and dialogue and restore.may_have_handled(dialogue.waiting_since)
    return [MAYBE_DONE_ALREADY] if is_doubtful else []
