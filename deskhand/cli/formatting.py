"""Actions and outcomes in words, for a person at a terminal."""

from textwrap import indent

from deskhand.cli.output import show
from deskhand.domain.actions import Action, Assign, Call, Classify, Escalate, Reply
from deskhand.domain.util.strings import one_line
from deskhand.streams.dry_run import DryRunResult

_COLOURS = {"automatic": "green", "review": "yellow", "blocked": "red"}


def summary(action: Action) -> str:
    match action:
        case Classify():
            return f"{action.intent} ({action.confidence:.0%})"
        case Assign():
            due = f"{action.deadline:%Y-%m-%d %H:%M} UTC"
            return f"to {action.team} ({action.reason}), {action.priority} priority, due {due}"
        case Reply():
            cited = f", citing {', '.join(action.citations)}" if action.citations else ""
            return action.purpose + cited
        case Call():
            arguments = ", ".join(f"{name}={value!r}" for name, value in action.arguments.items())
            return f"{action.workflow}({arguments})"
        case Escalate():
            return f"to {action.team}: {action.brief.why}"


def show_action(action: Action, *, with_text: bool = True) -> None:
    show(f"  {action.type:<8}  {action.status:<9}  {summary(action)}", _COLOURS[action.status])
    for failure in action.checks:
        show(f"    failed {failure.check}: {failure.reason}", "red")
    if with_text and isinstance(action, Reply):
        show(indent(action.text, "    | ", lambda _: True))


def show_outcome(outcome: DryRunResult) -> None:
    ticket, interpretation = outcome.events[0].data, outcome.interpretation
    text = interpretation.text if interpretation else ticket.text
    show(f"{ticket.id}  {one_line(text or ticket.subject)}", "bold")
    for action in outcome.actions:
        is_acknowledgement = isinstance(action, Reply) and action.purpose == "acknowledge"
        show_action(action, with_text=not is_acknowledgement)
    if outcome.superseded:
        show("  no reply: the customer wrote again at once")
    if interpretation and interpretation.role != "request":
        show(f"  no reply: {interpretation.role.replace('_', ' ')}")
    show()
