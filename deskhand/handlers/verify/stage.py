"""verify: checks each proposed or approved action, and sees that the ticket has an owner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import Action, Assign, Call, Escalate, Failure, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import derive_id
from deskhand.domain.grants import Grant
from deskhand.domain.payloads import About, DeadlineNear, Proposal, Verdict
from deskhand.domain.ports import Controls, Job
from deskhand.handlers import Outputs
from deskhand.handlers.superseded_drafts import superseded, unannounced_call
from deskhand.handlers.verify.checks import Check, CheckContext
from deskhand.handlers.verify.checks.announcement import check_with_announcement
from deskhand.handlers.verify.context_loader import ActionsToCheck, CheckContextLoader
from deskhand.handlers.verify.fallback_escalation import fallback_escalation
from deskhand.handlers.verify.reviews import ReviewHandler, actions_in_review

GrantAction = Callable[[Action, CheckContext], Grant | None]
"""Says whether an action that passed its checks takes effect without review."""


@dataclass(frozen=True)
class Verifier:
    check_loader: CheckContextLoader
    checks: Mapping[str, Check]
    grant: GrantAction
    controls: Controls | None
    """Unset in a trial or a replay, where nothing is sent."""

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        claims = [_claim(job) for job in jobs]
        outputs: Outputs = []
        for claim, setting in zip(claims, self.check_loader.settings(claims), strict=True):
            if isinstance(claim.job.event.data, Proposal):
                results = self._on_proposal(claim, setting)
            else:
                results = ReviewHandler(claim, setting, self.checks, self.controls).outputs()
            outputs.append([*results, *setting.llm.calls])
        return outputs

    def _on_proposal(self, claim: ActionsToCheck, setting: CheckContext) -> list[Model]:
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
        actions += fallback_escalation(event.id, actions, setting)
        verdicts = [self._verdict(proposal, each, setting) for each in (*drafts, *actions)]
        verdicts = _unless_overtaken(verdicts, setting.conversation)
        return [*verdicts, *_reminder(proposal, actions, setting)]

    def _checked(self, proposed: Action, id: str, setting: CheckContext) -> Action:
        action = proposed.model_copy(update={"id": id, "status": "review", "checks": ()})
        failures = check_with_announcement(self.checks, action, setting)
        return action.blocked(*failures) if failures else action

    def _verdict(self, proposal: Proposal, action: Action, setting: CheckContext) -> Verdict:
        """Handing over is always safe. Anything else is automatic only with a grant."""
        is_passed, is_hand_over = action.status != "blocked", isinstance(action, Escalate)
        grant = self.grant(action, setting) if is_passed and not is_hand_over else None
        if (is_passed and is_hand_over) or (grant and grant.mode == "automatic"):
            action = action.model_copy(update={"status": "automatic"})
        return Verdict(**proposal.about, context=proposal.context, action=action, grant=grant)


def _claim(job: Job) -> ActionsToCheck:
    data = job.event.data
    if isinstance(data, Proposal):
        return ActionsToCheck(job, data.context, data.message, data.actions)
    return actions_in_review(job)


def _unless_overtaken(verdicts: Sequence[Verdict], conversation: Conversation) -> list[Verdict]:
    """A draft that the conversation has already moved past would wait for review for ever."""
    results = []
    for verdict in verdicts:
        why = _why_overtaken(verdict, conversation) if verdict.action.status == "review" else None
        if why is None:
            results.append(verdict)
        else:
            results += [superseded(verdict, why), *unannounced_call(verdict, conversation)]
    return results


def _why_overtaken(verdict: Verdict, conversation: Conversation) -> str | None:
    if conversation.task and not conversation.is_latest(verdict.message):
        return "the customer has written again"
    if isinstance(verdict.action, Reply | Call) and conversation.status != "open":
        is_resolved = conversation.status == "resolved"
        return "the conversation was resolved" if is_resolved else "a person has replied"
    return None


def _reminder(about: About, actions: Sequence[Action], setting: CheckContext) -> list[Model]:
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
