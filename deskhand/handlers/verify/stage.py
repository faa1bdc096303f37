"""verify: checks each proposed or approved action, and sees that the ticket has an owner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from deskhand.domain.actions import SUPERSEDED, Action, Assign, Call, Escalate, Failure, Reply
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import derive_id
from deskhand.domain.grants import Grant
from deskhand.domain.payloads import About, DeadlineNear, Proposal, Verdict
from deskhand.domain.ports import Controls, Job
from deskhand.handlers import Outputs
from deskhand.handlers.decide.hand_overs import hand_over
from deskhand.handlers.superseded_drafts import unannounced_call
from deskhand.handlers.verify.checks import Check, CheckContext, check_with_announcement
from deskhand.handlers.verify.context_loader import ActionsToCheck, CheckContextLoader
from deskhand.handlers.verify.fallback_escalation import fallback_escalation
from deskhand.handlers.verify.move_corrections import Reopener
from deskhand.handlers.verify.ownership import FindStaff
from deskhand.handlers.verify.pending_review import PendingReview
from deskhand.handlers.verify.reviews import actions_in_review, handle_review

GrantAction = Callable[[Action, CheckContext], Grant | None]
"""Says whether an action that passed its checks takes effect without review."""


@dataclass(frozen=True)
class Verifier:
    check_loader: CheckContextLoader
    checks: Mapping[str, Check]
    grant: GrantAction
    controls: Controls | None
    """None in a dry run or a replay, where nothing is sent."""
    reopener: Reopener
    find_staff: FindStaff | None = None

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        batches = [_actions_to_check(job) for job in jobs]
        outputs: Outputs = []
        for batch, ctx in zip(batches, self.check_loader.load(batches), strict=True):
            if isinstance(batch.job.event.data, Proposal):
                results = self._on_proposal(batch, ctx)
            else:
                intents = self.check_loader.intents
                review = PendingReview(
                    batch, ctx, self.checks, self.controls, intents, self.reopener, self.find_staff
                )
                results = handle_review(review)
            outputs.append([*results, *ctx.llm.calls])
        return outputs

    def _on_proposal(self, batch: ActionsToCheck, ctx: CheckContext) -> list[Model]:
        event = batch.job.event
        proposal: Proposal = event.data
        if ctx.is_closing and ctx.conversation.team:
            return self._on_courtesy(proposal, event.id, ctx)
        actions: list[Action] = []
        for position, proposed in enumerate(batch.actions):
            action = self._checked(proposed, derive_id(event.id, position), ctx)
            if isinstance(action, Reply | Call) and action.type in {each.type for each in actions}:
                reason = f"a message gets one {action.type} at most"
                action = action.blocked(Failure(check="only_one", reason=reason))
            actions.append(action)
        drafts = [each for each in actions if isinstance(each, Reply)]
        others = [each for each in actions if each not in drafts]
        is_by_model = proposal.fallback or any(each.sentences for each in drafts)
        is_blocked = is_by_model and drafts and all(each.status == "blocked" for each in drafts)
        if is_blocked and (plain := self._without_model(event.id, proposal, others, ctx)):
            # These stand in for the blocked draft, which then needs no escalation of its own.
            actions = [*others, *plain]
        else:
            drafts = []
        actions += fallback_escalation(event.id, actions, ctx)
        verdicts = [self._verdict(proposal, each, ctx) for each in (*drafts, *actions)]
        verdicts = _block_superseded(verdicts, ctx.conversation)
        return [*verdicts, *_reminder(proposal, actions, ctx)]

    def _on_courtesy(self, proposal: Proposal, cause: str, ctx: CheckContext) -> list[Model]:
        """A courtesy is not worth a person's time, so it goes by itself or not at all."""
        replies = (each for each in proposal.actions if isinstance(each, Reply))
        checked = [self._checked(each, derive_id(cause, 0), ctx) for each in islice(replies, 1)]
        verdicts = [self._verdict(proposal, each, ctx) for each in checked]
        return [each for each in verdicts if each.action.status == "automatic"]

    def _without_model(
        self, cause: str, proposal: Proposal, others: Sequence[Action], ctx: CheckContext
    ) -> list[Action]:
        """The plain reply, and the hand-over that the model's answer had made unnecessary."""
        due: dict[str, Action] = {"fallback": proposal.fallback} if proposal.fallback else {}
        assigned = next((each for each in others if isinstance(each, Assign)), None)
        is_handed_over = any(isinstance(each, Escalate) for each in others)
        hand_overs = ctx.wording.plan.hand_overs
        if ctx.context and assigned and hand_overs and not is_handed_over:
            due["hand_over"] = hand_over(
                ctx.context, ctx.conversation, assigned, hand_overs, ctx.llm
            )
        ctx = replace(ctx, siblings=[*others, *due.values()])
        return [self._checked(each, derive_id(cause, name), ctx) for name, each in due.items()]

    def _checked(self, proposed: Action, id: str, ctx: CheckContext) -> Action:
        action = proposed.model_copy(update={"id": id, "status": "review", "checks": ()})
        failures = check_with_announcement(self.checks, action, ctx)
        return action.blocked(*failures) if failures else action

    def _verdict(self, proposal: Proposal, action: Action, ctx: CheckContext) -> Verdict:
        """Handing over is always safe. Anything else is automatic only with a grant."""
        is_passed, is_hand_over = action.status != "blocked", isinstance(action, Escalate)
        grant = self.grant(action, ctx) if is_passed and not is_hand_over else None
        if (is_passed and is_hand_over) or (grant and grant.mode == "automatic"):
            action = action.model_copy(update={"status": "automatic"})
        return Verdict(**proposal.about, context=proposal.context, action=action, grant=grant)


def _actions_to_check(job: Job) -> ActionsToCheck:
    data = job.event.data
    if isinstance(data, Proposal):
        return ActionsToCheck(job, data.context, data.message, data.actions)
    return actions_in_review(job)


def _block_superseded(verdicts: Sequence[Verdict], conversation: Conversation) -> list[Verdict]:
    """Blocks drafts that the conversation has moved past, which would otherwise wait for ever."""
    results = []
    for verdict in verdicts:
        action = verdict.action
        can_lapse = action.status == "review" or (
            isinstance(action, Escalate) and action.provisional
        )
        why = _why_superseded(verdict, conversation) if can_lapse else None
        if why is None:
            results.append(verdict)
        else:
            results += [verdict.blocked(SUPERSEDED, why), *unannounced_call(verdict, conversation)]
    return results


def _why_superseded(verdict: Verdict, conversation: Conversation) -> str | None:
    if conversation.dialogue and not conversation.is_latest(verdict.message):
        return "the customer has written again"
    if conversation.dialogue and conversation.dialogue.is_withdrawn:
        return "the customer has taken the request back"
    if isinstance(verdict.action, Reply | Call) and conversation.status != "open":
        is_resolved = conversation.status == "resolved"
        return "the conversation was resolved" if is_resolved else "a person has replied"
    return None


def _reminder(about: About, actions: Sequence[Action], ctx: CheckContext) -> list[Model]:
    """The deadline's timer. It is set here to be stored in one transaction with the deadline."""
    context, existing = ctx.context, ctx.conversation.deadline
    deadline = next((each.deadline for each in actions if isinstance(each, Assign)), None)
    if context is None or context.interpretation.role != "request" or deadline is None:
        return []
    if existing and existing <= deadline:
        return []
    allowed = deadline - context.interpretation.written_at
    due_at = deadline - min(ctx.workspace.settings.deadlines.warn, allowed / 2)
    return [DeadlineNear(**about.about, due_at=due_at, deadline=deadline)]
