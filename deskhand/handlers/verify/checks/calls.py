"""Checks that a call is the one that the playbook's rule gives, and is within its limits."""

from collections.abc import Iterator

from deskhand.domain.actions import Action, Call
from deskhand.handlers.verify.checks import CheckContext, Fault

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
}


def preconditions(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Call):
        return
    expected = setting.course.call
    if expected is None or expected.workflow != action.workflow:
        yield f"no rule that holds for this evidence calls {action.workflow}", None
    elif (expected.arguments, expected.citations) != (action.arguments, action.citations):
        yield "its arguments are not the ones that the evidence gives", None


def limits(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Call):
        return
    workflow = setting.workspace.settings.workflows.get(action.workflow)
    if workflow is None or setting.tenant not in workflow.tenants:
        yield f"this tenant has no workflow {action.workflow}", None
        return
    for name, kind in workflow.arguments.items():
        value, most = action.arguments.get(name), workflow.limits.get(name)
        if type(value) not in _TYPES[kind]:
            yield f"{name} must be of type {kind}", None
        elif most is not None and isinstance(value, int | float) and not 0 <= value <= most:
            yield f"{name} is {value:g}, outside its limit of 0 to {most:g}", None
