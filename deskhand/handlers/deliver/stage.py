"""deliver: lets each verified action take effect, once, if it still should."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from pydantic import JsonValue

from deskhand.context.records import RecordFinder
from deskhand.domain.actions import (
    SUPERSEDED,
    Action,
    Call,
    Escalate,
    EscalationReason,
    Failure,
    Reply,
)
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError
from deskhand.domain.payloads import Delivery, HeldReply, Proposal, Resolution, Verdict
from deskhand.domain.ports import MAYBE_DONE_ALREADY, Controls, Invocation, Job, Restore, Workflows
from deskhand.domain.tickets import Customer, Ticket
from deskhand.handlers import Outputs
from deskhand.handlers.deliver.freshness import changed_records
from deskhand.handlers.deliver.responses import with_response
from deskhand.handlers.held_drafts import held_draft
from deskhand.handlers.superseded_drafts import withdrawn
from deskhand.handlers.verify.checks import CheckContext, check_with_announcement
from deskhand.handlers.verify.checks.registry import STANDARD
from deskhand.handlers.verify.context_loader import (
    ActionsToCheck,
    CheckContextLoader,
    stored_context,
)
from deskhand.handlers.verify.fallback_escalation import fallback_escalation
from deskhand.inference.parallel import parallel_map

_POLL_INTERVAL = timedelta(seconds=1)
_PAUSED = Failure(check="paused", reason="sending is paused")
_RECHECKED = ("current", "confirmed")
_WHY_NOT_CALLED = {
    "in_doubt": "an earlier attempt may have gone through; check before repeating it",
    "duplicate": "the same call has already been made for this customer",
    "over_limit": "the customer has reached the workflow's daily limit",
}


class _Conditions(NamedTuple):
    """What a reply or a call is checked against at the moment that it is to go."""

    ctx: CheckContext
    is_paused: bool
    restore: Restore | None


@dataclass(frozen=True)
class Deliverer:
    check_loader: CheckContextLoader
    records: RecordFinder
    controls: Controls
    workflows: Workflows

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        """Replies go last, since a call may change the records that they cite."""
        attempts = [_Attempt(self, job, now) for job in jobs]
        outputs = {each: each.run() for each in attempts if not each.is_due_reply}
        if replies := [each for each in attempts if each.is_due_reply]:
            outputs.update(zip(replies, self._run_together(replies), strict=True))
        return [outputs[each] for each in attempts]

    def _run_together(self, replies: Sequence["_Attempt"]) -> Outputs:
        """Their last checks share what reads they can, and wait for the others side by side."""
        conditions = self.conditions_for([each.batch for each in replies])
        pairs = list(zip(replies, conditions, strict=True))
        results = parallel_map(lambda pair: pair[0].run(pair[1]), pairs)
        # With a slow source that takes a while, and a pause that came meanwhile must stop them all.
        is_paused = cache(self.controls.is_paused)
        return [
            reply.run(before._replace(is_paused=True)) if is_paused(before.ctx.tenant) else result
            for (reply, before), result in zip(pairs, results, strict=True)
        ]

    def conditions_for(self, batches: Sequence[ActionsToCheck]) -> list[_Conditions]:
        contexts, restore = self.check_loader.load(batches), self.controls.last_restore()
        is_paused = cache(self.controls.is_paused)
        return [_Conditions(ctx, is_paused(ctx.tenant), restore) for ctx in contexts]


class _Attempt:
    """One attempt to deliver one action."""

    def __init__(self, deliverer: Deliverer, job: Job, now: datetime) -> None:
        self._deliverer = deliverer
        self._loader, self._records = deliverer.check_loader, deliverer.records
        self._controls, self._workflows = deliverer.controls, deliverer.workflows
        self._settings = deliverer.check_loader.workspace.settings
        self._event, self._conversation, self._now = job.event, job.conversation, now
        data = job.event.data
        verdict: Verdict = data.verdict if isinstance(data, HeldReply) else data
        self._verdict = verdict
        self.batch = ActionsToCheck(job, verdict.context, verdict.message, [verdict.action])
        self._follows_call = job.conversation.has_call_for(verdict.message)
        # Somebody counts on it: the reviewer who approved it, or the customer whose call was made.
        self._is_expected = bool(verdict.approved_by or self._follows_call)
        self._has_settled = isinstance(data, HeldReply) or not self._settings.replies.settle
        self._is_due = self._has_settled or self._is_expected
        self.is_due_reply = self._is_due and isinstance(verdict.action, Reply)

    def run(self, conditions: _Conditions | None = None) -> list[Model]:
        """Without `conditions`, it reads them if it comes to need them."""
        action = self._verdict.action
        is_provisional = isinstance(action, Escalate) and action.provisional
        if is_provisional and action.id not in self._conversation.cleared:
            return []  # A correction has withdrawn it.
        if self._conversation.cleared.get(action.id) != action.fingerprint:
            raise InputError(f"the action {action.id} was not verified, or has been delivered")
        if isinstance(action, Reply | Call):
            return self._send(action, conditions)
        return self._held() if is_provisional and not self._has_settled else self._delivered()

    def _held(self) -> list[Model]:
        """The timer that lets it wait for a further message."""
        return [HeldReply(due_at=self._now + self._settings.replies.settle, verdict=self._verdict)]

    def _send(self, action: Reply | Call, conditions: _Conditions | None) -> list[Model]:
        verdict = self._verdict
        invocation = self._invocation()
        if invocation and (outputs := self._earlier_attempt(invocation)):
            return outputs
        if not self._is_due:
            return self._held()
        if reason := _why_superseded(verdict, self._conversation):
            failures = [Failure(check=SUPERSEDED, reason=reason)]
            if not self._is_expected:
                return self._verdicts([action.blocked(*failures)])
        else:
            conditions = conditions or self._deliverer.conditions_for([self.batch])[0]
            failures = self._recheck(action, conditions)
        if failures == [MAYBE_DONE_ALREADY] and invocation:
            # Claim the call without making it. It stays in doubt, so no other ticket makes it.
            self._controls.claim(invocation, sys.maxsize, self._now)
        if failures:
            return self._blocked(failures)
        return self._call(invocation) if isinstance(action, Call) else self._delivered()

    def _earlier_attempt(self, invocation: Invocation) -> list[Model]:
        """Records the result of a call that was already claimed, whatever has happened since."""
        claim = self._controls.claim_of(invocation)
        if claim is None or claim.state == "failed":
            return []
        if claim.state == "done":
            return self._delivered(claim.response)
        workflow = self._settings.workflows.get(invocation.workflow)
        if workflow and self._now < claim.claimed_at + 2 * workflow.timeout:
            # Another worker may be making the request, and will record how it ends.
            return [HeldReply(due_at=self._now + _POLL_INTERVAL, verdict=self._verdict)]
        return self._not_called(_WHY_NOT_CALLED["in_doubt"])

    def _delivered(self, response: dict[str, JsonValue] | None = None) -> list[Model]:
        verdict, action = self._verdict, self._verdict.action
        delivery = Delivery(
            **verdict.about,
            action=action,
            customer=self._conversation.requester or self._sender(),
            context=verdict.context,
            approved_by=verdict.approved_by,
            response=response,
        )
        if isinstance(action, Call) and action.then:
            reply = Proposal(**verdict.about, context=verdict.context, actions=(action.then,))
            return [delivery, reply]
        if isinstance(action, Call) and action.result:
            context = stored_context(self._loader.events, self.batch)
            if context is not None:
                workspace = self._loader.workspace
                return [delivery, with_response(context, action, response, workspace, self._now)]
        return [delivery, *self._resolution()]

    def _resolution(self) -> list[Model]:
        """A ticket is resolved on delivery, not on approval, so a blocked reply leaves it open."""
        verdict, conversation = self._verdict, self._conversation
        reviewer = verdict.approved_by if verdict.resolves else None
        is_over = conversation.is_latest(verdict.message) and not conversation.is_held_open
        if reviewer is None or not is_over or conversation.status == "resolved":
            return []
        team = conversation.team or self._settings.default_team
        ended = withdrawn(conversation, f"{reviewer} resolved the ticket")
        return [*ended, Resolution(**verdict.about, reviewer=reviewer, team=team)]

    def _blocked(self, failures: Sequence[Failure]) -> list[Model]:
        blocked = self._verdict.action.blocked(*failures)
        [ctx] = self._loader.load([self.batch])
        if ctx.is_closing:
            return self._verdicts([blocked])
        escalations = fallback_escalation(self._event.id, [blocked], ctx)
        if self._is_expected and self._conversation.status != "open":
            # Whoever closed the ticket believes that it was sent. This reason reopens the ticket.
            reason = EscalationReason.UNDELIVERED
            escalations = [each.model_copy(update={"reason": reason}) for each in escalations]
        held = held_draft(self._verdict, self._conversation) if _PAUSED in failures else []
        return [*self._verdicts([blocked, *escalations]), *held]

    def _recheck(self, action: Reply | Call, conditions: _Conditions) -> list[Failure]:
        """Checks what may have changed since the action was verified."""
        ctx, is_paused, restore = conditions
        if is_paused:
            return [_PAUSED]
        if restore and self._may_be_done_already(restore):
            return [MAYBE_DONE_ALREADY]
        cap = self._settings.replies.cap
        if self._conversation.automatic_replies >= cap and not self._is_expected:
            reason = f"the thread has had {cap} automatic replies"
            return [Failure(check="reply_cap", reason=reason)]
        failures = check_with_announcement(
            {each: STANDARD[each] for each in _RECHECKED}, action, ctx
        )
        # The call that a reply confirms is expected to have changed the records.
        if not self._follows_call:
            changes = changed_records(action, ctx, self._records, self._now)
            failures += [Failure(check="current", reason=reason) for reason in changes]
        return failures

    def _may_be_done_already(self, restore: Restore) -> bool:
        """Whether it may have gone out after the backup that the database was restored from."""
        if self._event.time <= restore.restored_at:
            return True
        dialogue = self._conversation.dialogue
        is_newer = dialogue and not restore.may_have_handled(dialogue.waiting_since)
        if self._verdict.approved_by or is_newer:
            return False
        # A reply may go if it announces a call that a person approved in spite of the restore.
        since = restore.restored_at
        return not (self._follows_call and self._controls.has_called(*self._event.key, since=since))

    def _call(self, invocation: Invocation | None) -> list[Model]:
        """The claim is committed first, so a crash leaves a call in doubt and never doubled."""
        workflows = self._settings.workflows
        if invocation is None or invocation.workflow not in workflows:
            return self._not_called("its workflow is no longer set up")
        claim = self._controls.claim(invocation, workflows[invocation.workflow].per_day, self._now)
        if claim != "claimed":
            return self._earlier_attempt(invocation) or self._not_called(_WHY_NOT_CALLED[claim])
        result = self._workflows.invoke(invocation)
        self._controls.settle(invocation, result)
        if result.state == "done":
            return self._delivered(result.response)
        outcome = "it may have gone through" if result.state == "in_doubt" else "nothing was done"
        return self._not_called(f"{result.detail}; {outcome}")

    def _not_called(self, reason: str) -> list[Model]:
        return self._blocked([Failure(check="call", reason=reason)])

    def _invocation(self) -> Invocation | None:
        if not isinstance(call := self._verdict.action, Call):
            return None
        context = stored_context(self._loader.events, self.batch)
        if context is None or (customer_id := context.profile.customer_id) is None:
            return None
        tenant, thread_id = self._event.tenant, self._verdict.thread_id
        workflow = self._settings.workflows.get(call.workflow)
        request = call.request if workflow and workflow.repeatable else None
        return Invocation(
            tenant, customer_id, call.workflow, call.arguments, call.id, thread_id, request
        )

    def _sender(self) -> Customer:
        """For a message that was not read as a request, which a person may still answer."""
        key = self._event.tenant, self._verdict.message
        event = self._loader.events.find([key]).get(key)
        return event.data.customer if event and isinstance(event.data, Ticket) else Customer()

    def _verdicts(self, actions: Sequence[Action]) -> list[Model]:
        about, context = self._verdict.about, self._verdict.context
        return [Verdict(**about, context=context, action=each) for each in actions]


def _why_superseded(verdict: Verdict, conversation: Conversation) -> str | None:
    # Once a call has been made, the customer is told of it whatever has happened since. A further
    # call is another matter: their new message may be the one that says to stop.
    if isinstance(verdict.action, Reply) and conversation.has_call_for(verdict.message):
        return None
    if verdict.message == conversation.closing and not verdict.approved_by:
        return "a person has taken the ticket" if conversation.is_with_person else None
    if not conversation.is_latest(verdict.message):
        return "the customer has written again"
    is_withdrawn = conversation.dialogue and conversation.dialogue.is_withdrawn
    # An agent's own reply has no grant. It still goes, since it may answer the withdrawal.
    if is_withdrawn and verdict.grant:
        return "the customer has taken the request back"
    if verdict.approved_by:
        return None
    if conversation.status == "resolved":
        return "the conversation was resolved"
    if conversation.with_agent:
        return "a person has taken the ticket"
    if conversation.is_redone:
        return "a person has had it drafted again"
    return None
