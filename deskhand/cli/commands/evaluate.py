"""deskhand eval"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment, read_environment
from deskhand.cli import options, ticket_selection
from deskhand.cli.commands.triage import dry_run_tickets
from deskhand.cli.output import Problems, counted, progress_bars, show, show_json, show_table
from deskhand.cli.ticket_files import event_or_skipped
from deskhand.cli.ticket_selection import TicketSource
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import InputError
from deskhand.evaluation import wording
from deskhand.evaluation.causes import TITLES
from deskhand.evaluation.html import as_page
from deskhand.evaluation.inventory import Inventory
from deskhand.evaluation.report import EvaluationReport, evaluate
from deskhand.evaluation.reviewed import reviewed
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.ingestion.readers.labelled import ALIASES, ExpectedLabels, Labelled, read_labelled
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.replay.case import Case, CaseSelection
from deskhand.streams.dry_run import DryRunResult
from deskhand.workspace.loader import load_workspace, model_name

_EXAMPLES_SHOWN = 3


def eval_command(
    file: Annotated[
        Path | None, typer.Argument(help="Labelled tickets, or with --reviewed a recording.")
    ] = None,
    of_reviews: Annotated[
        bool, typer.Option("--reviewed", help="Score live decisions against their reviews.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write the report as a page.")] = None,
    since: ticket_selection.Since = None,
    until: ticket_selection.Until = None,
    intent: ticket_selection.Intents = None,
    ticket: ticket_selection.Tickets = None,
    cases: ticket_selection.OnlyCases = False,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
) -> None:
    """Score labelled or reviewed tickets stage by stage, and say what to fix first."""
    problems, read_options = Problems(), options.read_options(tenant, column, encoding, day_first)
    selection = ticket_selection.selection_of(tenant, since, until, intent, ticket, cases)
    options.check_writable(html)
    if file and html and html.resolve() == file.resolve():
        raise InputError(f"--html {html} would overwrite the tickets; give it another name.")
    if of_reviews:
        report = evaluate_reviewed(read_environment(), selection, file)
    elif file is None:
        raise InputError("Name a file of labelled tickets, or give --reviewed.")
    elif selection != CaseSelection(tenant):
        raise InputError("--since, --until, --intent, --ticket and --cases go with --reviewed.")
    else:
        tickets = read_labelled_tickets(file, read_options, problems)
        with open_app() as app:
            report = evaluate_tickets(app, tickets, problems)
    if as_json:
        show_json(report.model_dump(mode="json"))
    else:
        show_report(report)
    if html:
        html.write_text(as_page(report, file.name if file else "reviewed tickets"), "utf-8")
    problems.finish()


def evaluate_reviewed(
    environment: Environment, selection: CaseSelection, recording: Path | None = None
) -> EvaluationReport:
    folder = environment.workspace.resolve()
    encoder = OnnxEncoder(model_name(folder, load_workspace(folder).settings.models.encoder))
    with ExitStack() as stack:
        source = TicketSource(environment, selection.tenant, stack)
        archive, chosen = source.select(selection, recording)
        cases = (each for each in chosen if isinstance(each, Case))
        report = evaluate(reviewed(cases, archive, encoder))
    if not report.tickets:
        raise InputError(
            "No reviewed ticket matches. Approve, edit or correct some in the helpdesk; "
            "check --tenant, --since and --until too."
        )
    return report


def read_labelled_tickets(
    file: Path, read_options: ReadOptions, problems: Problems
) -> list[Labelled]:
    """Those with no label are kept, since they may be earlier messages of a conversation."""
    tickets = list(problems.report_skipped(read_labelled(file, read_options)))
    if all(labels == ExpectedLabels() for _, labels in tickets):
        raise InputError(
            f"{file}: no ticket has a label. Add a column for any of {', '.join(ALIASES)}, "
            "or name yours, as in --column intent=HEADER."
        )
    return tickets


def evaluate_tickets(app: App, tickets: Sequence[Labelled], problems: Problems) -> EvaluationReport:
    @cache
    def inventory(tenant: str) -> Inventory:
        indexes = app.resources.indexes
        return Inventory(lambda: indexes.current(tenant).index, app.models.intents(tenant))

    app.stores.history.expire_dry_runs()
    results = _dry_run(app, tickets, problems)
    return evaluate((each, labels, inventory(each.events[0].tenant)) for each, labels in results)


def _dry_run(
    app: App, tickets: Sequence[Labelled], problems: Problems
) -> Iterator[tuple[DryRunResult, ExpectedLabels]]:
    events = (event_or_skipped(ticket, "", app.clock) for ticket, _ in tickets)
    with progress_bars() as bars:
        advance = bars(f"Running {counted(len(tickets), 'ticket')}", len(tickets))
        for result, (_, labels) in zip(dry_run_tickets(app, events), tickets, strict=True):
            advance(1)
            if isinstance(result, Skipped):
                problems.report(result)
            else:
                yield result, labels


def show_report(report: EvaluationReport) -> None:
    wrong = f"{len(report.wrong):,} with a wrong outcome"
    show(f"{counted(report.tickets, 'ticket')} scored, {wrong}.\n", "bold")
    rows = [
        ("" if at else title, line.title, line.value, line.interval, f"{line.estimate.n:,}")
        for title, lines in wording.sections(report).items()
        for at, line in enumerate(lines)
    ]
    show_table(["Stage", "Measure", "Score", "95% interval", "n"], rows)
    if report.omitted:
        show("\nNot scored", "bold")
    for reason, what in wording.omissions(report).items():
        show(f"  {what}: {reason}", "dim")
    if report.fixes:
        show("\nWhat to fix first", "bold")
    for number, fix in enumerate(report.fixes, 1):
        harm = f", {fix.harmful:,} of them harmful" if fix.harmful else ""
        show(f"{number}. {TITLES[fix.blame]}: {counted(fix.tickets, 'ticket')}{harm}", "bold")
        for cure, count in fix.cures.items():
            show(f"   {cure}{f' ({count:,})' if len(fix.cures) > 1 else ''}")
        for each in wording.examples(report, fix)[:_EXAMPLES_SHOWN]:
            show(f"     {each.ticket_id}: {' '.join(each.detail.split())}", "dim")
