"""Whether an action that passed its checks takes effect by itself."""

from deskhand.domain.actions import Action, Call, Escalate, Reply, Status
from deskhand.handlers.checks import Setting


def status_of(action: Action, setting: Setting) -> Status:
    """Handing over is always safe. Anything else is automatic only if the workspace says so."""
    return (
        "automatic" if isinstance(action, Escalate) or _is_automatic(action, setting) else "review"
    )


def _is_automatic(action: Action, setting: Setting) -> bool:
    workspace, conversation = setting.workspace, setting.conversation
    if setting.context is None:
        return False
    if isinstance(action, Reply) and action.text == conversation.approved_reply:
        return True
    requests = setting.context.interpretation.requests
    if isinstance(action, Reply | Call):
        if conversation.escalated or conversation.with_agent:
            return False
        # An answer from the default playbook rests on the docs, whatever the intent was.
        is_sure = all(each.confident or each.intent not in workspace.playbooks for each in requests)
    else:
        requests, is_sure = requests[:1], requests[0].confident
    if isinstance(action, Call):
        workflow = workspace.settings.workflows.get(action.workflow)
        is_sure = all(each.confident for each in requests)
        return is_sure and workflow is not None and workflow.autonomy == "automatic"
    # No check here can tell whether a translation is faithful.
    if isinstance(action, Reply) and setting.is_translation(action):
        return False
    autonomies = [workspace.playbook(each.intent).autonomy for each in requests]
    fallback = getattr(workspace.settings.autonomy, action.type)
    return is_sure and {getattr(each, action.type) or fallback for each in autonomies} == {
        "automatic"
    }
