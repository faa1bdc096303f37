"""verify: checks each proposed or approved action, and sees that the ticket has an owner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import Action, Assign, Call, Failure, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError
from deskhand.domain.events import derive_id
from deskhand.domain.payloads import About, DeadlineNear, Proposal, Resolution, Review, Verdict
from deskhand.domain.ports import Job
from deskhand.handlers import Outputs
from deskhand.handlers.autonomy import status_of
from deskhand.handlers.checks import Check, Setting, run_checks
from deskhand.handlers.checks.standard import OVERRIDABLE
from deskhand.handlers.inspection import Claim, Inspector
from deskhand.handlers.safety_net import safety_net


@dataclass(frozen=True)
class Verifier:
    inspector: Inspector
    checks: Mapping[str, Check]

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        claims = [_claim(job) for job in jobs]
        outputs: Outputs = []
        for claim, setting in zip(claims, self.inspector.settings(claims), strict=True):
            is_proposal = isinstance(claim.job.event.data, Proposal)
            handle = self._on_proposal if is_proposal else self._on_review
            outputs.append([*handle(claim, setting), *setting.llm.calls])
        return outputs

    def _on_proposal(self, claim: Claim, setting: Setting) -> list[Model]:
        event = claim.job.event
        proposal: Proposal = event.data
        actions: list[Action] = []
        for position, proposed in enumerate(claim.actions):
            action = self._checked(proposed, derive_id(event.id, position), setting)
            if isinstance(action, Reply | Call) and action.type in {each.type for each in actions}:
                reason = f"a message gets one {action.type} at most"
                action = action.blocked(Failure(check="only_one", reason=reason))
            actions.append(action)
        drafts = [each for each in actions if isinstance(each, Reply)]
        if not (proposal.fallback and drafts and all(each.status == "blocked" for each in drafts)):
            drafts = []
        else:
            # The plain reply stands in for the blocked draft, which then needs no escalation.
            actions = [each for each in actions if each not in drafts]
            actions.append(
                self._checked(proposal.fallback, derive_id(event.id, "fallback"), setting)
            )
        actions += safety_net(event.id, actions, setting)
        verdicts = [
            Verdict(**proposal.about, context=claim.context, action=each)
            for each in (*drafts, *actions)
        ]
        return [*verdicts, *_reminder(proposal, actions, setting)]

    def _checked(self, proposed: Action, id: str, setting: Setting) -> Action:
        action = proposed.model_copy(
            update={"id": id, "status": status_of(proposed, setting), "checks": ()}
        )
        failures = run_checks(self.checks, action, setting)
        return action.blocked(*failures) if failures else action

    def _on_review(self, claim: Claim, setting: Setting) -> list[Model]:
        event = claim.job.event
        review: Review = event.data
        if review.decision == "resolve":
            return [_resolution(review, event.subject, setting)]
        draft, [action] = _draft(review, claim.job.conversation), claim.actions
        if review.decision == "reject":
            why = f"rejected by {review.reviewer}: {review.reason or 'no reason given'}"
            failures = [Failure(check="review", reason=why)]
        else:
            failures = run_checks(self.checks, action, setting)
            if not failures or (
                review.override and all(each.check in OVERRIDABLE for each in failures)
            ):
                approval = {"approved_by": review.reviewer, "overridden": tuple(failures)}
                return [draft.model_copy(update={"action": action, **approval})]
            # Under an id of its own, so that the draft stays and can be edited again.
            if review.text is not None:
                attempt = action.model_copy(update={"id": derive_id(event.id, "attempt")})
                return [draft.model_copy(update={"action": attempt.blocked(*failures)})]
        blocked = action.blocked(*failures)
        actions = [blocked, *safety_net(event.id, [blocked], setting)]
        return [draft.model_copy(update={"action": each}) for each in actions]


def _claim(job: Job) -> Claim:
    data = job.event.data
    if isinstance(data, Proposal):
        return Claim(job, data.context, data.message, data.actions)
    if data.decision == "resolve":
        return Claim(job, None, "", ())
    draft = _draft(data, job.conversation)
    action = draft.action
    if data.text is not None:
        if not isinstance(action, Reply):
            raise InputError(f"only a reply's text can be edited, and this is a {action.type}")
        action = action.model_copy(update={"text": data.text})
    return Claim(job, draft.context, draft.message, [action])


def _draft(review: Review, conversation: Conversation) -> Verdict:
    if draft := conversation.drafts.get(str(review.action_id)):
        return draft
    raise InputError(
        f"the action {review.action_id} is not waiting for review: it was reviewed already, "
        "or the conversation has moved on"
    )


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
