"""verify: checks each proposed or approved action, and sees that the ticket has an owner."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import Action, Assign, Escalate, Failure, Reply, Status
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError
from deskhand.domain.events import derive_id
from deskhand.domain.payloads import About, DeadlineNear, Proposal, Resolution, Review, Verdict
from deskhand.domain.ports import Job
from deskhand.handlers import Outputs
from deskhand.handlers.checks import Setting, run_checks
from deskhand.handlers.checks.standard import CHECKS
from deskhand.handlers.inspection import Claim, Inspector
from deskhand.handlers.safety_net import safety_net


@dataclass(frozen=True)
class Verifier:
    inspector: Inspector

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        claims = [_claim(job) for job in jobs]
        settings = self.inspector.settings(claims)
        return [
            _on_proposal(claim, setting)
            if isinstance(claim.job.event.data, Proposal)
            else _on_review(claim, setting)
            for claim, setting in zip(claims, settings, strict=True)
        ]


def _claim(job: Job) -> Claim:
    data = job.event.data
    if isinstance(data, Proposal):
        return Claim(job, data.context, data.message, data.actions)
    if data.decision == "resolve":
        return Claim(job, None, "", ())
    draft = _draft(data, job.conversation)
    action = draft.action
    if data.text is not None and isinstance(action, Reply):
        action = action.model_copy(update={"text": data.text})
    return Claim(job, draft.context, draft.message, [action])


def _draft(review: Review, conversation: Conversation) -> Verdict:
    if draft := conversation.drafts.get(str(review.action_id)):
        return draft
    raise InputError(
        f"the action {review.action_id} is not waiting for review: it was reviewed already, "
        "or the conversation has moved on"
    )


def _on_proposal(claim: Claim, setting: Setting) -> list[Model]:
    event = claim.job.event
    actions: list[Action] = []
    for position, proposed in enumerate(claim.actions):
        failures = run_checks(CHECKS, proposed, setting)
        if isinstance(proposed, Reply) and any(isinstance(each, Reply) for each in actions):
            failures.append(Failure(check="one_reply", reason="a message gets one reply at most"))
        checked = {
            "id": derive_id(event.id, position),
            "status": _mode(proposed, setting),
            "checks": (),
        }
        action = proposed.model_copy(update=checked)
        actions.append(action.blocked(*failures) if failures else action)
    actions += safety_net(event.id, actions, setting)
    verdicts = [Verdict(**event.data.about, context=claim.context, action=each) for each in actions]
    return [*verdicts, *_reminder(event.data, actions, setting)]


def _on_review(claim: Claim, setting: Setting) -> list[Model]:
    event, conversation = claim.job.event, claim.job.conversation
    review: Review = event.data
    if review.decision == "resolve":
        return [_resolution(review, event.subject, setting)]
    draft, [action] = _draft(review, conversation), claim.actions
    if review.decision == "reject":
        why = review.reason or "no reason given"
        failures = [Failure(check="review", reason=f"rejected by {review.reviewer}: {why}")]
    else:
        failures = run_checks(CHECKS, action, setting)
    if not failures:
        return [draft.model_copy(update={"action": action, "approved_by": review.reviewer})]
    blocked = action.blocked(*failures)
    actions = [blocked, *safety_net(event.id, [blocked], setting)]
    return [draft.model_copy(update={"action": each}) for each in actions]


def _resolution(review: Review, thread_id: str, setting: Setting) -> Resolution:
    task = setting.conversation.task
    team = review.team or setting.conversation.team or setting.workspace.settings.default_team
    if task is None and setting.conversation.team is None:
        raise InputError(f"there is no conversation {thread_id} to resolve")
    if review.team and review.team not in setting.teams:
        raise InputError(f"there is no team called {team}")
    return Resolution(
        ticket_id=review.ticket_id,
        thread_id=thread_id,
        message=task.message if task else thread_id,
        reviewer=review.reviewer,
        team=team,
    )


def _mode(action: Action, setting: Setting) -> Status:
    """Handing over is always safe. Anything else is automatic only if the workspace says so."""
    if isinstance(action, Escalate):
        return "automatic"
    workspace, conversation = setting.workspace, setting.conversation
    if setting.context is None:
        return "review"
    requests = setting.context.interpretation.requests
    if isinstance(action, Reply):
        if conversation.escalated or conversation.with_agent:
            return "review"
        # An answer from the default playbook rests on the docs, whatever the intent was.
        is_sure = all(each.confident or each.intent not in workspace.playbooks for each in requests)
    else:
        requests, is_sure = requests[:1], requests[0].confident
    autonomies = [workspace.playbook(each.intent).autonomy for each in requests]
    fallback = getattr(workspace.settings.autonomy, action.type)
    modes = {getattr(autonomy, action.type) or fallback for autonomy in autonomies}
    return "automatic" if is_sure and modes == {"automatic"} else "review"


def _reminder(about: About, actions: Sequence[Action], setting: Setting) -> list[Model]:
    """Set here, so that it is stored together with the deadline that it watches."""
    context, standing = setting.context, setting.conversation.deadline
    deadline = next((each.deadline for each in actions if isinstance(each, Assign)), None)
    if context is None or context.interpretation.role != "request" or deadline is None:
        return []
    if standing and standing <= deadline:
        return []
    allowed = deadline - context.interpretation.written_at
    due_at = deadline - min(setting.workspace.settings.deadlines.warn, allowed / 2)
    return [DeadlineNear(**about.about, due_at=due_at, deadline=deadline)]
