"""deliver: lets each verified action take effect, once, if it still should."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from deskhand.context.records import RecordFinder
from deskhand.domain.actions import UNDELIVERED, Action, Call, Failure, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError
from deskhand.domain.payloads import Delivery, HeldReply, Proposal, Verdict
from deskhand.domain.ports import MAYBE_DONE_ALREADY, Controls, Invocation, Job, Workflows
from deskhand.domain.tickets import Customer, Ticket
from deskhand.handlers import Outputs
from deskhand.handlers.deliver.freshness import changed_records
from deskhand.handlers.verify.checks import CheckContext
from deskhand.handlers.verify.checks.announcement import check_with_announcement
from deskhand.handlers.verify.checks.sources import current
from deskhand.handlers.verify.context_loader import (
    ActionsToCheck,
    CheckContextLoader,
    stored_contexts,
)
from deskhand.handlers.verify.fallback_escalation import fallback_escalation

_LOOK_AGAIN = timedelta(seconds=1)
_WHY_NOT_CALLED = {
    "in_doubt": "an earlier attempt may have gone through; check before repeating it",
    "duplicate": "the same call has already been made for this customer",
    "over_limit": "the customer has reached the workflow's daily limit",
}


@dataclass(frozen=True)
class Deliverer:
    check_loader: CheckContextLoader
    records: RecordFinder
    controls: Controls
    workflows: Workflows

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        return [self._deliver(job, now) for job in jobs]

    def _deliver(self, job: Job, now: datetime) -> list[Model]:
        data, conversation = job.event.data, job.conversation
        verdict: Verdict = data.verdict if isinstance(data, HeldReply) else data
        action = verdict.action
        if conversation.cleared.get(action.id) != action.fingerprint:
            raise InputError(f"the action {action.id} was not verified, or has been delivered")
        if not isinstance(action, Reply | Call):
            return [self._delivery(job, verdict)]
        invocation = self._invocation(job, verdict)
        if outputs := self._earlier_attempt(job, verdict, invocation, now):
            return outputs
        settle = self.check_loader.workspace.settings.replies.settle
        has_waited = (
            data is not verdict or verdict.approved_by or conversation.has_call_for(verdict.message)
        )
        if settle and not has_waited:
            return [HeldReply(due_at=now + settle, verdict=verdict)]
        if reason := _why_overtaken(verdict, conversation):
            failures = [Failure(check="superseded", reason=reason)]
            if not verdict.approved_by:
                return _as_verdicts(verdict, [action.blocked(*failures)])
        else:
            failures = self._objections(job, verdict, action, now)
        if failures == [MAYBE_DONE_ALREADY] and invocation:
            # A claim with no request stays in doubt, so no other ticket makes this call either.
            self.controls.claim(invocation, sys.maxsize, now)
        if failures:
            return self._blocked(job, verdict, failures)
        if isinstance(action, Call):
            return self._call(job, verdict, invocation, now)
        return self._delivered(job, verdict)

    def _earlier_attempt(
        self, job: Job, verdict: Verdict, invocation: Invocation | None, now: datetime
    ) -> list[Model]:
        """What a claimed call did is recorded, whatever has happened to the ticket since."""
        claim = self.controls.claim_of(invocation) if invocation else None
        if invocation is None or claim is None or claim.state == "failed":
            return []
        if claim.state == "done":
            return self._delivered(job, verdict)
        workflow = self.check_loader.workspace.settings.workflows.get(invocation.workflow)
        if workflow and now < claim.claimed_at + 2 * workflow.timeout:
            # Another worker may be making the request, and will note how it ends.
            return [HeldReply(due_at=now + _LOOK_AGAIN, verdict=verdict)]
        return self._not_called(job, verdict, _WHY_NOT_CALLED["in_doubt"])

    def _delivered(self, job: Job, verdict: Verdict) -> list[Model]:
        outputs: list[Model] = [self._delivery(job, verdict)]
        if isinstance(action := verdict.action, Call) and action.then:
            outputs.append(
                Proposal(**verdict.about, context=verdict.context, actions=(action.then,))
            )
        return outputs

    def _blocked(self, job: Job, verdict: Verdict, failures: Sequence[Failure]) -> list[Model]:
        blocked = verdict.action.blocked(*failures)
        escalations = fallback_escalation(job.event.id, [blocked], self._setting(job, verdict))
        is_expected = verdict.approved_by or job.conversation.has_call_for(verdict.message)
        if is_expected and job.conversation.status != "open":
            # Whoever closed the ticket believes that it went. This reason reopens the ticket.
            escalations = [each.model_copy(update={"reason": UNDELIVERED}) for each in escalations]
        return _as_verdicts(verdict, [blocked, *escalations])

    def _objections(
        self, job: Job, verdict: Verdict, action: Reply | Call, now: datetime
    ) -> list[Failure]:
        """Time has passed since the action was verified."""
        conversation, settings = job.conversation, self.check_loader.workspace.settings
        follows_call = conversation.has_call_for(verdict.message)
        if self.controls.is_paused(job.event.tenant):
            return [Failure(check="paused", reason="sending is paused")]
        if self._may_be_done_already(job, verdict):
            return [MAYBE_DONE_ALREADY]
        cap = settings.replies.cap
        if conversation.automatic_replies >= cap and not (verdict.approved_by or follows_call):
            return [
                Failure(check="reply_cap", reason=f"the thread has had {cap} automatic replies")
            ]
        setting = self._setting(job, verdict)
        failures = check_with_announcement({"current": current}, action, setting)
        # The call that a reply confirms is expected to have changed the records.
        if not follows_call:
            changes = changed_records(action, setting, self.records, now)
            failures += [Failure(check="current", reason=reason) for reason in changes]
        return failures

    def _may_be_done_already(self, job: Job, verdict: Verdict) -> bool:
        """Whether it may have gone out after the backup that the database was restored from."""
        if (restore := self.controls.last_restore()) is None:
            return False
        if job.event.time <= restore.restored_at:
            return True
        task = job.conversation.task
        if verdict.approved_by or (task and not restore.may_have_handled(task.waiting_since)):
            return False
        # A person has approved a call in spite of the restore, and this reply announces it.
        is_announcement = job.conversation.has_call_for(verdict.message)
        return not (
            is_announcement and self.controls.has_called(*job.event.key, since=restore.restored_at)
        )

    def _call(
        self, job: Job, verdict: Verdict, invocation: Invocation | None, now: datetime
    ) -> list[Model]:
        """The claim is committed first, so a crash leaves a call in doubt and never doubled."""
        workflows = self.check_loader.workspace.settings.workflows
        if invocation is None or invocation.workflow not in workflows:
            return self._not_called(job, verdict, "its workflow is no longer set up")
        claim = self.controls.claim(invocation, workflows[invocation.workflow].per_day, now)
        if claim != "claimed":
            outputs = self._earlier_attempt(job, verdict, invocation, now)
            return outputs or self._not_called(job, verdict, _WHY_NOT_CALLED[claim])
        state, detail = self.workflows.invoke(invocation)
        self.controls.settle(invocation, state)
        if state == "done":
            return self._delivered(job, verdict)
        ending = "it may have gone through" if state == "in_doubt" else "nothing was done"
        return self._not_called(job, verdict, f"{detail}; {ending}")

    def _not_called(self, job: Job, verdict: Verdict, reason: str) -> list[Model]:
        return self._blocked(job, verdict, [Failure(check="call", reason=reason)])

    def _invocation(self, job: Job, verdict: Verdict) -> Invocation | None:
        if not isinstance(call := verdict.action, Call):
            return None
        [context] = stored_contexts(self.check_loader.events, [_claim(job, verdict)])
        if context is None or (customer_id := context.profile.customer_id) is None:
            return None
        return Invocation(
            job.event.tenant, customer_id, call.workflow, call.arguments, call.id, verdict.thread_id
        )

    def _setting(self, job: Job, verdict: Verdict) -> CheckContext:
        [setting] = self.check_loader.settings([_claim(job, verdict)])
        return setting

    def _delivery(self, job: Job, verdict: Verdict) -> Delivery:
        return Delivery(
            **verdict.about,
            action=verdict.action,
            customer=job.conversation.requester or self._sender(job.event.tenant, verdict.message),
            context=verdict.context,
            approved_by=verdict.approved_by,
        )

    def _sender(self, tenant: str, message: str) -> Customer:
        """For a message that was not read as a request, which a person may still answer."""
        event = self.check_loader.events.find([(tenant, message)]).get((tenant, message))
        return event.data.customer if event and isinstance(event.data, Ticket) else Customer()


def _as_verdicts(verdict: Verdict, actions: Sequence[Action]) -> list[Model]:
    return [Verdict(**verdict.about, context=verdict.context, action=each) for each in actions]


def _claim(job: Job, verdict: Verdict) -> ActionsToCheck:
    return ActionsToCheck(job, verdict.context, verdict.message, [verdict.action])


def _why_overtaken(verdict: Verdict, conversation: Conversation) -> str | None:
    # Once a call has been made, the customer is told of it whatever has happened since.
    if isinstance(verdict.action, Reply) and conversation.has_call_for(verdict.message):
        return None
    if not conversation.is_latest(verdict.message):
        return "the customer has written again"
    if verdict.approved_by:
        return None
    if conversation.status == "resolved":
        return "the conversation was resolved"
    if conversation.with_agent:
        return "a person has taken the ticket"
    if conversation.task and conversation.task.redone:
        return "a person has had it drafted again"
    return None
