"""decide: the actions to propose. Nothing here takes effect until `verify` passes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.actions import (
    Action,
    Assign,
    Call,
    Classify,
    Escalate,
    EscalationReason,
    Reply,
    highest,
)
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import About, Context, DeadlineNear, Proposal, Undelivered
from deskhand.domain.ports import Job
from deskhand.domain.tickets import is_email
from deskhand.handlers import Outputs
from deskhand.handlers.decide.hand_overs import hand_over, where_raised
from deskhand.handlers.decide.llm_drafts import drafted, translated
from deskhand.handlers.decide.plan import (
    CONCERN_DESCRIPTIONS,
    ResponsePlan,
    compose_reply,
    courtesy,
    plan_response,
    playbook_runs,
)
from deskhand.handlers.decide.reply_parts import HandOver
from deskhand.handlers.decide.routing import most_serious_concern, route
from deskhand.handlers.escalations import escalation, escalation_in
from deskhand.handlers.held_drafts import held_draft
from deskhand.handlers.llm_session import open_session
from deskhand.inference.llm.assistant import Assistant, LlmSession
from deskhand.workspace.settings import Workspace

_ProposedActions = tuple[list[Action], Reply | None]
"""The actions, and the reply to fall back on if the language model's among them is blocked."""

_WHY_BY_ROLE = {
    "stranger": "Someone other than the requester wrote into this conversation.",
    "unreadable": "A message came that could not be read.",
}
_WHY_NO_REPLY = {
    "forwarded": "The request is in a forwarded message. A reply would go to {recipient}.",
    "automatic_form": "It seems to come from a contact form, but is marked as a machine's mail."
    " A reply would go to {recipient}.",
    "possible_auto_reply": "It reads like an automatic reply, but a person may have written it.",
}


@dataclass(frozen=True)
class Decider:
    workspace: Workspace
    assistant: Assistant

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        return [self._on_event(job) for job in jobs]

    def _on_event(self, job: Job) -> list[Model]:
        match job.event.data:
            case DeadlineNear() as timer:
                return self._on_deadline(timer, job.conversation)
            case Undelivered() as report:
                return self._on_undelivered(report, job.conversation)
        return self._on_context(job)

    def _on_undelivered(self, report: Undelivered, conversation: Conversation) -> list[Model]:
        if report.cause == "answered":
            return []
        status = "may not have" if report.cause == "in_doubt" else "has not"
        why = f"Our reply {status} reached the customer: {report.reason}."
        escalation = self._escalate_overdue(report, conversation, EscalationReason.UNDELIVERED, why)
        return [*escalation, *(held_draft(report.paused, conversation) if report.paused else [])]

    def _on_deadline(self, timer: DeadlineNear, conversation: Conversation) -> list[Model]:
        is_its_own = conversation.deadline_message in (None, timer.message)
        if conversation.deadline != timer.deadline or not is_its_own:
            return []
        why = f"The customer has no answer, and one is due by {timer.deadline:%Y-%m-%d %H:%M} UTC."
        return self._escalate_overdue(timer, conversation, EscalationReason.DEADLINE, why)

    def _escalate_overdue(
        self, about: About, conversation: Conversation, reason: EscalationReason, why: str
    ) -> list[Model]:
        """The customer's answer is already due, so the priority is at least high."""
        action = escalation_in(conversation, self.workspace.settings.default_team, reason, why)
        raised = action.model_copy(update={"priority": highest(action.priority, "high")})
        return [Proposal(**about.about, context=None, actions=(raised,))]

    def _on_context(self, job: Job) -> list[Model]:
        context: Context = job.event.data
        reading = context.interpretation
        llm = open_session(self.assistant, job, reading.customer, context.profile)
        actions, fallback = self._decide(context, job.conversation, llm)
        proposal = Proposal(
            **reading.about, context=job.event.id, actions=tuple(actions), fallback=fallback
        )
        return [proposal, *llm.calls] if actions else []

    def _decide(
        self, context: Context, conversation: Conversation, llm: LlmSession
    ) -> _ProposedActions:
        reading = context.interpretation
        if reading.role == "closing" and conversation.team:
            return self._courtesy(context, conversation), None
        if reading.role != "request":
            return self._unanswered(context, conversation), None
        runs, main = playbook_runs(self.workspace, context), reading.requests[0]
        assigned = route(self.workspace, context, conversation, runs[0].scope)
        label = Classify(intent=main.intent, confidence=main.confidence)
        # These messages inherit the conversation's intent, and must not be learned as examples.
        is_borrowed = main.move in ("bot", "greet", "likewise") and bool(reading.earlier)
        actions: list[Action] = (
            [assigned] if reading.redone_for or is_borrowed else [label, assigned]
        )
        if context.follows_call:
            actions = []
        if reading.no_reply and not reading.redone_for:
            return [*actions, _without_reply(context, conversation, assigned, llm)], None
        plan, fallback = plan_response(self.workspace, context, runs), None
        try:
            plan = translated(self.workspace, reading.signals.language, plan, llm)
            response = self._respond(context, plan, conversation)
            if draft := drafted(self.workspace, reading, plan, llm):
                fallback = response if isinstance(response, Reply) else None
                response = compose_reply(self.workspace, context, draft)
                # A person who takes the ticket anyway is told of all that had no sure answer.
                plan = plan if draft.hand_overs else draft
            actions += filter(None, [response])
        except HandOver as failure:
            plan.hand_overs.append(failure)
        if plan.hand_overs and not (plan.call and plan.call.result):
            actions.append(hand_over(context, conversation, assigned, plan.hand_overs, llm))
        return actions, fallback

    def _respond(
        self, context: Context, plan: ResponsePlan, conversation: Conversation
    ) -> Reply | Call | None:
        is_covered = context.interpretation.signals.language in self.workspace.settings.languages
        was_told = conversation.is_with_person and conversation.replies
        if not plan.parts and (was_told or not is_covered):
            return None
        if plan.call and plan.call.result:
            # The reply needs the response, so `deliver` brings the context back after the call.
            return plan.call
        if not (plan.parts or plan.hand_overs):
            return None
        reply = compose_reply(self.workspace, context, plan)
        return plan.call.model_copy(update={"then": reply}) if plan.call else reply

    def _courtesy(self, context: Context, conversation: Conversation) -> list[Action]:
        """Only one is ever sent, and none by e-mail, where a machine may well answer it."""
        reading, plan = context.interpretation, courtesy(self.workspace, context)
        is_settled = conversation.status == "answered" and not conversation.is_with_person
        may_loop = conversation.was_courteous or is_email(reading.channel) or reading.no_reply
        if (
            not (is_settled and conversation.dialogue and plan.parts)
            or may_loop
            or reading.move == "remark"
        ):
            return []
        return [compose_reply(self.workspace, context, plan)]

    def _unanswered(self, context: Context, conversation: Conversation) -> list[Action]:
        """For a stranger's or a machine's message, which gets no reply and no context."""
        reading, concern = context.interpretation, most_serious_concern(context)
        assigned = route(self.workspace, context, conversation, {})
        why = [CONCERN_DESCRIPTIONS[concern], *where_raised(context)] if concern else []
        if reading.role in _WHY_BY_ROLE:
            why.insert(0, _WHY_BY_ROLE[reading.role])
        actions: list[Action] = []
        if conversation.team:
            priority = highest(conversation.priority, assigned.priority if concern else "low")
            assigned = assigned.model_copy(update={"team": conversation.team, "priority": priority})
        else:
            actions += [Classify(intent=reading.requests[0].intent, confidence=0), assigned]
        if why:
            reason = reading.role if reading.role in _WHY_BY_ROLE else str(concern)
            actions.append(escalation(context, conversation, assigned, reason, " ".join(why)))
        return actions


def _without_reply(
    context: Context, conversation: Conversation, assigned: Assign, llm: LlmSession
) -> Escalate:
    reading, concern = context.interpretation, most_serious_concern(context)
    reason, recipient = str(reading.no_reply), reading.customer.email or "the sender"
    hand_overs = [HandOver(concern, CONCERN_DESCRIPTIONS[concern])] if concern else []
    hand_overs.append(HandOver(reason, _WHY_NO_REPLY[reason].format(recipient=recipient)))
    return hand_over(context, conversation, assigned, hand_overs, llm)
