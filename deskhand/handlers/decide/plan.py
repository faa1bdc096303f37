"""What the playbooks say to do about a message. It depends on the context alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from deskhand.context.template_scope import given_name
from deskhand.domain.actions import Call, CitedSentence, EscalationReason, Purpose, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context
from deskhand.handlers.decide.doc_questions import DocQuestion, doc_question
from deskhand.handlers.decide.playbook import HandOver, PlaybookRun, ReplyPart, render_template
from deskhand.handlers.decide.routing import most_serious_concern
from deskhand.workspace.settings import Workspace

_PURPOSE_PRECEDENCE: tuple[Purpose, ...] = ("clarify", "answer", "refuse", "acknowledge")
CONCERN_DESCRIPTIONS = {
    "wants_person": "The customer asks for a person.",
    "legal": "The customer mentions legal action.",
    "chargeback": "The customer mentions a chargeback or a payment dispute.",
    "security": "The customer reports a security problem.",
    "data_protection": "The customer makes a request about their personal data.",
    "danger": "Someone may be in danger.",
}


@dataclass
class ResponsePlan:
    """Each request ends up either as a part of the reply or as a hand-over."""

    parts: list[ReplyPart] = field(default_factory=list)
    hand_overs: list[HandOver] = field(default_factory=list)
    questions: list[DocQuestion] = field(default_factory=list)
    """The requests that a language model may answer in place of their part or hand-over."""
    sentences: list[CitedSentence] = field(default_factory=list)
    """What it wrote."""

    @property
    def call(self) -> Call | None:
        return next((each.call for each in self.parts if each.call), None)


def playbook_runs(
    workspace: Workspace, context: Context, conversation: Conversation
) -> list[PlaybookRun]:
    reading, task = context.interpretation, conversation.task
    questions = task.questions if task and reading.continues else 0
    return [PlaybookRun(workspace, context, at, questions) for at in range(len(reading.requests))]


def plan_response(
    workspace: Workspace, context: Context, runs: Sequence[PlaybookRun]
) -> ResponsePlan:
    language, plan = context.interpretation.signals.language, ResponsePlan()
    if concern := most_serious_concern(context):
        return ResponsePlan(hand_overs=[HandOver(concern, CONCERN_DESCRIPTIONS[concern])])
    if language not in workspace.settings.languages:
        why = f"The language ({language}) is not one that is set up."
        return ResponsePlan(hand_overs=[HandOver(EscalationReason.LANGUAGE, why)])
    for position, run in enumerate(runs):
        outcome: ReplyPart | HandOver
        try:
            outcome = run.outcome()
            _add(plan, outcome)
        except HandOver as hand_over:
            outcome = hand_over
            plan.hand_overs.append(hand_over)
        if question := doc_question(context, position, outcome):
            plan.questions.append(question)
    return plan


def _add(plan: ResponsePlan, outcome: ReplyPart) -> None:
    if outcome in plan.parts:
        return
    if outcome.call and plan.call:
        why = f"The ticket also needs {outcome.call.workflow} to be called."
        raise HandOver(EscalationReason.PLAYBOOK, why)
    plan.parts.append(outcome)


def compose_reply(workspace: Workspace, context: Context, plan: ResponsePlan) -> Reply:
    """Raises HandOver if the wording cannot be filled in."""
    language, parts = context.interpretation.signals.language, list(plan.parts)
    if plan.hand_overs:
        notice = render_template(workspace, "hand_over.j2", language, {"partly": bool(parts)})
        parts.append(ReplyPart("acknowledge", notice))
    body = "\n\n".join(dict.fromkeys(each.body for each in parts))
    return Reply(
        purpose=min((each.purpose for each in parts), key=_PURPOSE_PRECEDENCE.index),
        text=with_layout(workspace, context, body),
        citations=tuple(dict.fromkeys(id for each in parts for id in each.citations)),
        asks=tuple(dict.fromkeys(name for each in parts for name in each.asks)),
        sentences=tuple(plan.sentences),
    )


def with_layout(workspace: Workspace, context: Context, body: str) -> str:
    scope = {
        "name": given_name(context.interpretation, context.profile),
        "body": body,
        "signature": workspace.settings.replies.signature,
    }
    return render_template(workspace, "layout.j2", context.interpretation.signals.language, scope)
