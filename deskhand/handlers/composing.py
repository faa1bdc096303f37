"""What the playbooks say to do about a message. It depends on the context alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from deskhand.context.scope import given_name
from deskhand.domain.actions import Call, Purpose, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context
from deskhand.domain.workspace import Workspace
from deskhand.handlers.outcomes import Case, HandOver, Say, say
from deskhand.handlers.routing import gravest_concern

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
class Course:
    """Each request is in one of the two lists."""

    said: list[Say] = field(default_factory=list)
    handed: list[HandOver] = field(default_factory=list)

    @property
    def call(self) -> Call | None:
        return next((each.call for each in self.said if each.call), None)


def cases_of(workspace: Workspace, context: Context, conversation: Conversation) -> list[Case]:
    reading, task = context.interpretation, conversation.task
    questions = task.questions if task and reading.continues else 0
    return [Case(workspace, context, at, questions) for at in range(len(reading.requests))]


def course_of(workspace: Workspace, context: Context, cases: Sequence[Case]) -> Course:
    language, course = context.interpretation.signals.language, Course()
    if concern := gravest_concern(context):
        return Course(handed=[HandOver(concern, WHY_A_PERSON[concern])])
    if language not in workspace.settings.languages:
        why = f"The language ({language}) is not one that is set up."
        return Course(handed=[HandOver("language", why)])
    for case in cases:
        try:
            _add(course, case.outcome())
        except HandOver as hand_over:
            course.handed.append(hand_over)
    return course


def _add(course: Course, outcome: Say) -> None:
    if outcome in course.said:
        return
    if outcome.call and course.call:
        raise HandOver("playbook", f"The ticket also needs {outcome.call.workflow} to be called.")
    course.said.append(outcome)


def reply_of(workspace: Workspace, context: Context, course: Course) -> Reply:
    """Raises HandOver if the wording cannot be filled in."""
    language, said = context.interpretation.signals.language, list(course.said)
    if course.handed:
        notice = say(workspace, "hand_over.j2", language, {"partly": bool(said)})
        said.append(Say("acknowledge", notice))
    return Reply(
        purpose=min((each.purpose for each in said), key=_PURPOSES_BY_WEIGHT.index),
        text=framed(workspace, context, "\n\n".join(dict.fromkeys(each.body for each in said))),
        citations=tuple(dict.fromkeys(id for each in said for id in each.citations)),
        asks=tuple(dict.fromkeys(name for each in said for name in each.asks)),
    )


def framed(workspace: Workspace, context: Context, body: str) -> str:
    frame = {
        "name": given_name(context.interpretation, context.profile),
        "body": body,
        "signature": workspace.settings.replies.signature,
    }
    return say(workspace, "layout.j2", context.interpretation.signals.language, frame)
