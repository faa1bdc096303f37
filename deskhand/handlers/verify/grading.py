"""Compares what Deskhand first proposed with what a person settled on."""

from deskhand.domain.actions import Action, Assign, Classify, Escalate, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.grants import Grade, GradeResult


def graded(
    conversation: Conversation, kind: str, finding: GradeResult, correction: str | None = None
) -> list[Grade]:
    """Nothing, if no such action was proposed for the latest request."""
    first = conversation.proposals.get(kind)
    if first is None or first.grant is None or isinstance(first.action, Escalate):
        return []
    grade = Grade(
        action_id=first.action.id,
        type=first.action.type,
        grant=first.grant,
        context=first.context,
        finding=finding,
        correction=correction,
    )
    return [grade]


def settled_on(conversation: Conversation, final: Action) -> list[Grade]:
    """`final` may be a second draft, which shows whether the first was right."""
    first = conversation.proposals.get(final.type)
    if first is None or _gist(first.action) == _gist(final):
        return graded(conversation, final.type, "right")
    if isinstance(final, Classify | Assign):
        return graded(conversation, final.type, "corrected", _gist(final))
    return graded(conversation, final.type, "edited" if final.id == first.action.id else "replaced")


def passed_over(conversation: Conversation, text: str | None = None) -> list[Grade]:
    """A person wrote `text`, or nothing, while a reply or call still waited."""
    grades = []
    for action in (each.action for each in conversation.drafts.values()):
        if isinstance(action, Reply) and text and _is_within(action.text, text):
            grades += settled_on(conversation, action)
        # Whoever answers in place of "a person will take this" proves it right, not wrong.
        elif is_attempt(action):
            grades += graded(conversation, action.type, "replaced")
    return grades


def is_attempt(action: Action) -> bool:
    """A promise that a person will take the ticket is no attempt at an answer."""
    return action.purpose != "acknowledge" if isinstance(action, Reply) else action.type == "call"


def _is_within(draft: str, sent: str) -> bool:
    """A helpdesk may rewrap a text, and add a short signature of its own."""
    ours, theirs = "".join(draft.split()), "".join(sent.split())
    return theirs.startswith(ours) and len(theirs) - len(ours) <= _SIGNATURE_LENGTH


_SIGNATURE_LENGTH = 40


def _gist(action: Action) -> str:
    match action:
        case Classify():
            return action.intent
        case Assign() | Escalate():
            return action.team
        case Reply():
            return " ".join(action.text.split())
    return f"{action.workflow} {sorted(action.arguments.items())}"
