"""decide: the actions to propose. Nothing here takes effect until `verify` passes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.context.scope import given_name
from deskhand.domain.actions import Action, Classify, Purpose, Reply, highest
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context, DeadlineNear, Proposal
from deskhand.domain.ports import Job
from deskhand.domain.workspace import Workspace
from deskhand.handlers import Outputs
from deskhand.handlers.briefs import escalation, escalation_in
from deskhand.handlers.outcomes import Case, HandOver, Say, say
from deskhand.handlers.routing import gravest_concern, route

_PURPOSES_BY_WEIGHT: tuple[Purpose, ...] = ("clarify", "answer", "refuse", "acknowledge")
_WHY_A_PERSON = {
    "wants_person": "The customer asks for a person.",
    "legal": "The customer mentions legal action.",
    "chargeback": "The customer mentions a chargeback or a payment dispute.",
    "security": "The customer reports a security problem.",
    "data_protection": "The customer makes a request about their personal data.",
    "danger": "Someone may be in danger.",
}


@dataclass(frozen=True)
class Decider:
    workspace: Workspace

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        return [self._decide(job) for job in jobs]

    def _decide(self, job: Job) -> list[Model]:
        data, conversation = job.event.data, job.conversation
        if isinstance(data, DeadlineNear):
            about, context_id, actions = data.about, None, self._on_deadline(data, conversation)
        else:
            about, context_id = data.interpretation.about, job.event.id
            actions = self._on_message(data, conversation, job.event.time)
        return [Proposal(**about, context=context_id, actions=tuple(actions))] if actions else []

    def _on_deadline(self, timer: DeadlineNear, conversation: Conversation) -> list[Action]:
        if conversation.deadline != timer.deadline:
            return []
        why = f"The customer has no answer, and one is due by {timer.deadline:%Y-%m-%d %H:%M} UTC."
        action = escalation_in(conversation, self.workspace.settings.default_team, "deadline", why)
        return [action.model_copy(update={"priority": highest(action.priority, "high")})]

    def _on_message(
        self, context: Context, conversation: Conversation, now: datetime
    ) -> list[Action]:
        reading = context.interpretation
        if reading.role == "stranger":
            return [self._flag_stranger(context, conversation)]
        if reading.role == "automated" and conversation.team:
            return []
        questions = conversation.task.questions if conversation.task and reading.continues else 0
        cases = [
            Case(self.workspace, context, at, questions, now) for at in range(len(reading.requests))
        ]
        main = reading.requests[0]
        assigned = route(self.workspace, context, conversation, cases[0].scope)
        actions: list[Action] = [Classify(intent=main.intent, confidence=main.confidence), assigned]
        if reading.role == "automated":
            return actions
        said, handed = self._outcomes(context, cases)
        try:
            actions += self._reply(context, said, bool(handed), conversation)
        except HandOver as failure:
            handed.append(failure)
        if handed:
            why = " ".join(dict.fromkeys(each.why for each in handed))
            actions.append(escalation(context, assigned, handed[0].reason, why))
        return actions

    def _flag_stranger(self, context: Context, conversation: Conversation) -> Action:
        why = (
            "Someone other than the requester wrote into this conversation. They were not answered."
        )
        if concern := gravest_concern(context):
            why += f" {_WHY_A_PERSON[concern]}"
        # The brief is about the stranger's message, so it leaves out the requester's task.
        thread = conversation.model_copy(update={"task": None})
        return escalation_in(thread, self.workspace.settings.default_team, "stranger", why)

    def _outcomes(
        self, context: Context, cases: Sequence[Case]
    ) -> tuple[list[Say], list[HandOver]]:
        language = context.interpretation.signals.language
        if concern := gravest_concern(context):
            return [], [HandOver(concern, _WHY_A_PERSON[concern])]
        if language not in self.workspace.settings.languages:
            return [], [
                HandOver("language", f"The language ({language}) is not one that is set up.")
            ]
        said, handed = [], []
        for case in cases:
            try:
                said.append(case.outcome())
            except HandOver as hand_over:
                handed.append(hand_over)
        return list({each.body: each for each in said}.values()), handed

    def _reply(
        self, context: Context, said: list[Say], hands_over: bool, conversation: Conversation
    ) -> list[Action]:
        language, settings = context.interpretation.signals.language, self.workspace.settings
        is_with_person = conversation.escalated or conversation.with_agent
        if not said and (
            language not in settings.languages or (is_with_person and conversation.replies)
        ):
            return []
        if hands_over:
            notice = say(self.workspace, "hand_over.j2", language, {"partly": bool(said)})
            said = [*said, Say("acknowledge", notice)]
        frame = {
            "name": given_name(context.interpretation, context.profile),
            "body": "\n\n".join(each.body for each in said),
            "signature": settings.replies.signature,
        }
        reply = Reply(
            purpose=min((each.purpose for each in said), key=_PURPOSES_BY_WEIGHT.index),
            text=say(self.workspace, "layout.j2", language, frame),
            citations=tuple(dict.fromkeys(id for each in said for id in each.citations)),
            asks=tuple(dict.fromkeys(field for each in said for field in each.asks)),
        )
        return [reply]
