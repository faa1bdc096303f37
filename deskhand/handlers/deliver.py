"""deliver: lets each verified action take effect, once, if it still should."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import Failure, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError
from deskhand.domain.payloads import Delivery, HeldReply, Verdict
from deskhand.domain.ports import Job
from deskhand.domain.tickets import Customer
from deskhand.handlers import Outputs
from deskhand.handlers.checks import Setting, run_checks
from deskhand.handlers.checks.sources import current
from deskhand.handlers.inspection import Claim, Inspector
from deskhand.handlers.safety_net import safety_net


@dataclass(frozen=True)
class Deliverer:
    inspector: Inspector

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        return [self._deliver(job, now) for job in jobs]

    def _deliver(self, job: Job, now: datetime) -> list[Model]:
        data, conversation = job.event.data, job.conversation
        verdict: Verdict = data.verdict if isinstance(data, HeldReply) else data
        action = verdict.action
        if conversation.cleared.get(action.id) != action.fingerprint:
            raise InputError(f"the action {action.id} was not verified, or has been delivered")
        if isinstance(action, Reply):
            settle = self.inspector.workspace.settings.replies.settle
            if settle and data is verdict and not verdict.approved_by:
                return [HeldReply(due_at=now + settle, verdict=verdict)]
            if stopped := self._stop(job, verdict):
                return stopped
        return [
            Delivery(
                **verdict.about,
                action=action,
                customer=conversation.requester or Customer(),
                context=verdict.context,
                approved_by=verdict.approved_by,
            )
        ]

    def _stop(self, job: Job, verdict: Verdict) -> list[Model]:
        """Time has passed since the reply was verified."""
        if reason := _why_overtaken(verdict, job.conversation):
            actions = [verdict.action.blocked(Failure(check="superseded", reason=reason))]
        else:
            setting = self._setting(job, verdict)
            failures = run_checks({"current": current}, verdict.action, setting)
            actions = [verdict.action.blocked(*failures)] if failures else []
            actions += safety_net(job.event.id, actions, setting) if failures else []
        return [
            verdict.model_copy(update={"action": each, "approved_by": None}) for each in actions
        ]

    def _setting(self, job: Job, verdict: Verdict) -> Setting:
        claim = Claim(job, verdict.context, verdict.message, [verdict.action])
        return self.inspector.settings([claim])[0]


def _why_overtaken(verdict: Verdict, conversation: Conversation) -> str | None:
    if not conversation.is_latest(verdict.message):
        return "the customer has written again"
    if conversation.status == "resolved":
        return "the conversation was resolved"
    if conversation.with_agent and not verdict.approved_by:
        return "a person has replied"
    return None
