"""deskhand demo"""

import shlex
import shutil
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from deskhand.app.allocator import share_one_heap
from deskhand.app.bootstrap import App, open_app
from deskhand.app.periodic import PeriodicTask, run_periodically
from deskhand.app.settings import Environment
from deskhand.app.worker import Worker, stop_on_signal
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.commands.logs import add_logs
from deskhand.cli.commands.records import add_records
from deskhand.cli.commands.serve import LOOPBACK, Port, helpdesk
from deskhand.cli.commands.triage import dry_run_tickets
from deskhand.cli.demo.conversations import REVIEWER, play_conversations
from deskhand.cli.demo.earlier_reviews import DemoClock, review_earlier_tickets
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.formatting import show_outcome
from deskhand.cli.output import note, show, show_table
from deskhand.cli.ticket_files import ticket_events
from deskhand.domain.actions import Assign, Classify, Escalate, Reply
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import DeskhandError
from deskhand.domain.staff import Staff
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import STAGES
from deskhand.domain.util.cache_folder import cache_folder
from deskhand.domain.util.strings import one_line
from deskhand.helpdesk.auth.sign_in_links import sign_in_path
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.tickets import read_tickets
from deskhand.streams.dry_run import DryRunResult
from deskhand.workspace.loader import load_workspace

_SHOWN_IN_FULL = 4
_INITIAL_TICKETS, _HISTORY_TICKETS = 7, 30
_SECONDS_APART = 5
_VERBS = {"answer": "answered", "clarify": "asked", "refuse": "refused"}


def demo(
    keep_serving: Annotated[
        bool, typer.Option("--serve/--no-serve", help="Serve the helpdesk, with live tickets.")
    ] = True,
    port: Port = 0,
) -> None:
    """Run the sample shop's tickets. It has a workspace and a database of its own."""
    share_one_heap()
    folder = cache_folder() / "demo"
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(f"{folder}.lock", blocking=False):
            _run(folder, port if keep_serving else None)
    except Timeout:
        raise DeskhandError("The demo is already running. Stop that one first.") from None


def _run(folder: Path, port: int | None) -> None:
    # No other command should pay for importing the web framework.
    from deskhand.cli.demo.order_system import mock_order_system

    shutil.rmtree(folder, ignore_errors=True)
    create_workspace(folder, sample=True)
    clock = DemoClock()
    environment = Environment(workspace=folder, database_url=None, kafka=None)
    with (
        open_app(environment, clock) as first,
        mock_order_system(first, folder),
        ExitStack() as stack,
    ):
        app = first.successor(load_workspace(folder), stack)
        load_sample(app, folder)
        tickets = ticket_events(folder / "tickets.jsonl", ReadOptions(), app.clock)
        _report([each for each in dry_run_tickets(app, tickets) if isinstance(each, DryRunResult)])
        show("Conversations, with each draft approved. The calls go to a mock:\n", "bold")
        play_conversations(app)
        note(f"To see why:\n  export DESKHAND_WORKSPACE={shlex.quote(str(folder))}")
        note("  deskhand explain T-1")
        if port is not None:
            note("\nReviewing the tickets of the last few days, for the Automation page…")
            review_earlier_tickets(app, clock)
            _serve(app, folder, port)


def _serve(app: App, folder: Path, port: int) -> None:
    remaining = iter(submit_demo_tickets(app, folder))
    arriving = PeriodicTask(
        "send a ticket", _SECONDS_APART, lambda: app.publisher.submit(list(islice(remaining, 1)))
    )
    stop = stop_on_signal()
    worker = Worker(app, STAGES, stop)
    with helpdesk(worker, LOOPBACK, port) as address, run_periodically([arriving], stop):
        link = sign_in_path(app.database, Staff(name=REVIEWER, tenant=DEFAULT_TENANT, role="admin"))
        note(f"\nThe helpdesk is at {address}, and the same tickets are arriving there.")
        note(f"Sign in with this link, which works once:\n\n  {address}{link}\n")
        worker.run()


def submit_demo_tickets(app: App, folder: Path) -> list[Ticket]:
    """Submits the first tickets, and returns those that are yet to come.

    The file's last tickets are backdated by a few hours, as a baseline of usual traffic. Against
    that baseline, the double charges at the start of the file are an incident.
    """
    read = read_tickets(folder / "tickets.jsonl", ReadOptions())
    tickets = [each for each in read if isinstance(each, Ticket)]
    now = app.clock()
    earlier = [
        each.model_copy(update={"created_at": now - timedelta(minutes=20 + 5 * back)})
        for back, each in enumerate(tickets[-_HISTORY_TICKETS:])
    ]
    first = [each.model_copy(update={"created_at": now}) for each in tickets[:_INITIAL_TICKETS]]
    app.publisher.submit([*reversed(earlier), *first])
    return tickets[_INITIAL_TICKETS:-_HISTORY_TICKETS]


def load_sample(app: App, folder: Path) -> None:
    add_docs(app, [folder / "docs"], ReadOptions(), None)
    add_records(app, sorted((folder / "records").iterdir()), ReadOptions())
    add_logs(app, sorted((folder / "logs").iterdir()), ReadOptions())


def _report(outcomes: list[DryRunResult]) -> None:
    show()
    show_table(["Ticket", "Text", "Intent", "Team", "Outcome"], map(_row, outcomes))
    counts = Counter(_outcome_label(outcome).partition(":")[0] for outcome in outcomes)
    totals = ", ".join(f"{count} {verb}" for verb, count in counts.most_common())
    show(f"\n{len(outcomes)} tickets: {totals}")
    show("\nThe same words from four customers. Policy, records and logs decide:\n", "bold")
    for outcome in outcomes[:_SHOWN_IN_FULL]:
        show_outcome(outcome)


def _row(outcome: DryRunResult) -> list[str]:
    ticket, actions = outcome.events[0].data, outcome.actions
    intent = next((each.intent for each in actions if isinstance(each, Classify)), "")
    team = next((each.team for each in actions if isinstance(each, Assign)), "")
    return [ticket.id, one_line(ticket.text, 48), intent, team, _outcome_label(outcome)]


def _outcome_label(outcome: DryRunResult) -> str:
    for action in reversed(outcome.actions):
        if isinstance(action, Escalate):
            return f"handed over: {action.reason}"
        if isinstance(action, Reply):
            return _VERBS[action.purpose]
    return "left unanswered"
