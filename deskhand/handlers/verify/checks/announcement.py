"""Checks a call together with the reply that will tell the customer of it."""

from collections.abc import Mapping
from dataclasses import replace

from deskhand.domain.actions import Action, Call, Failure
from deskhand.handlers.verify.checks import Check, CheckContext, run_checks


def check_with_announcement(
    checks: Mapping[str, Check], action: Action, setting: CheckContext
) -> list[Failure]:
    """A call fails if its reply would be blocked, since the customer would never hear of it."""
    failures = run_checks(checks, action, setting)
    if failures or not isinstance(action, Call) or action.then is None or setting.context is None:
        return failures
    made = (setting.context.interpretation.message, action.workflow)
    after = setting.conversation.model_copy(update={"calls": (*setting.conversation.calls, made)})
    once_made = replace(setting, conversation=after, is_reviewed=False)
    return [
        Failure(check="announcement", reason=f"its reply would be blocked, as {each.reason}")
        for each in run_checks(checks, action.then, once_made)
    ]
