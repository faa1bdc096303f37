"""Checks that a call is the one that the playbook's rule gives, and is within its limits."""

from collections.abc import Collection, Iterator, Mapping

from deskhand.domain.actions import Call, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.moves import Question
from deskhand.domain.util.strings import comparison_key
from deskhand.handlers.verify.checks import Fault
from deskhand.workspace.settings import Workflow

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "list": (list,),
}
MAX_LIST_ITEMS = 100


def preconditions(call: Call, expected: Call | None) -> Iterator[Fault]:
    if expected is None or expected.workflow != call.workflow:
        yield f"no rule that holds for this evidence calls {call.workflow}", None
    elif (expected.arguments, expected.citations) != (call.arguments, call.citations):
        yield "its arguments are not the ones that the evidence gives", None
    elif (expected.request, expected.result) != (call.request, call.result):
        yield "it names another request or result than its rule does", None


def confirmed(
    call: Call, expected: Call | None, conversation: Conversation, message: str | None
) -> Iterator[Fault]:
    """The consent is read from the conversation's state: the delivered summary, and its answer."""
    if not (call.needs_consent or (expected and expected.needs_consent)):
        return
    dialogue = conversation.dialogue
    consent = dialogue.consent if dialogue and dialogue.message == message else None
    if consent is None or not call.needs_consent:
        yield "the customer has not said yes to a summary of it", None
    elif (consent.workflow, consent.arguments) != (call.workflow, call.arguments):
        yield "the customer said yes to a call with other arguments", None


def summary_shown(reply: Reply, planned: Collection[Question | None]) -> Iterator[Fault]:
    """A yes is only as good as the summary before it, so no edit may change that."""
    if reply.question is None or reply.question.confirms is None:
        return
    if reply.question not in planned:
        yield "it asks for a yes to a call that no rule gives", None
    elif comparison_key(reply.question.confirms.summary) not in comparison_key(reply.text):
        yield "it must keep the summary of the call word for word; add your words around it", None


def limits(call: Call, workflows: Mapping[str, Workflow], tenant: str) -> Iterator[Fault]:
    workflow = workflows.get(call.workflow)
    if workflow is None or tenant not in workflow.tenants:
        yield f"this tenant has no workflow {call.workflow}", None
        return
    for name, kind in workflow.arguments.items():
        value, limit = call.arguments.get(name), workflow.limits.get(name)
        if type(value) not in _TYPES[kind]:
            yield f"{name} must be of type {kind}", None
        elif isinstance(value, list) and len(value) > MAX_LIST_ITEMS:
            yield f"{name} has {len(value)} items, and may have {MAX_LIST_ITEMS}", None
        elif isinstance(value, list) and any(type(each) not in (str, int, float) for each in value):
            yield f"{name} may hold only strings and numbers", None
        elif limit is not None and isinstance(value, int | float) and not 0 <= value <= limit:
            yield f"{name} is {value:g}, outside its limit of 0 to {limit:g}", None
