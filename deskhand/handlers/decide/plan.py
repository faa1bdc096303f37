"""What the playbooks say to do about a message. It depends on the context alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from deskhand.context.template_scope import given_name
from deskhand.domain.actions import Call, Purpose, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context
from deskhand.handlers.decide.playbook import HandOver, PlaybookRun, ReplyPart, render_template
from deskhand.handlers.decide.routing import gravest_concern
from deskhand.workspace.settings import Workspace

_PURPOSES_BY_WEIGHT: tuple[Purpose, ...] = ("clarify", "answer", "refuse", "acknowledge")
WHY_A_PERSON = {
    "wants_person": "The customer asks for a person.",
    "legal": "The customer mentions legal action.",
    "chargeback": "The customer mentions a chargeback or a payment dispute.",
    "security": "The customer reports a security problem.",
    "data_protection": "The customer makes a request about their personal data.",
    "danger": "Someone may be in danger.",
}


@dataclass
class ResponsePlan:
    """Each request is in one of the two lists."""

    said: list[ReplyPart] = field(default_factory=list)
    handed: list[HandOver] = field(default_factory=list)

    @property
    def call(self) -> Call | None:
        return next((each.call for each in self.said if each.call), None)


def playbook_runs(
    workspace: Workspace, context: Context, conversation: Conversation
) -> list[PlaybookRun]:
    reading, task = context.interpretation, conversation.task
    questions = task.questions if task and reading.continues else 0
    return [PlaybookRun(workspace, context, at, questions) for at in range(len(reading.requests))]


def plan_response(
    workspace: Workspace, context: Context, cases: Sequence[PlaybookRun]
) -> ResponsePlan:
    language, course = context.interpretation.signals.language, ResponsePlan()
    if concern := gravest_concern(context):
        return ResponsePlan(handed=[HandOver(concern, WHY_A_PERSON[concern])])
    if language not in workspace.settings.languages:
        why = f"The language ({language}) is not one that is set up."
        return ResponsePlan(handed=[HandOver("language", why)])
    for case in cases:
        try:
            _add(course, case.outcome())
        except HandOver as hand_over:
            course.handed.append(hand_over)
    return course


def _add(course: ResponsePlan, outcome: ReplyPart) -> None:
    if outcome in course.said:
        return
    if outcome.call and course.call:
        raise HandOver("playbook", f"The ticket also needs {outcome.call.workflow} to be called.")
    course.said.append(outcome)


def compose_reply(workspace: Workspace, context: Context, course: ResponsePlan) -> Reply:
    """Raises HandOver if the wording cannot be filled in."""
    language, said = context.interpretation.signals.language, list(course.said)
    if course.handed:
        notice = render_template(workspace, "hand_over.j2", language, {"partly": bool(said)})
        said.append(ReplyPart("acknowledge", notice))
    return Reply(
        purpose=min((each.purpose for each in said), key=_PURPOSES_BY_WEIGHT.index),
        text=with_layout(
            workspace, context, "\n\n".join(dict.fromkeys(each.body for each in said))
        ),
        citations=tuple(dict.fromkeys(id for each in said for id in each.citations)),
        asks=tuple(dict.fromkeys(name for each in said for name in each.asks)),
    )


def with_layout(workspace: Workspace, context: Context, body: str) -> str:
    frame = {
        "name": given_name(context.interpretation, context.profile),
        "body": body,
        "signature": workspace.settings.replies.signature,
    }
    return render_template(workspace, "layout.j2", context.interpretation.signals.language, frame)
