"""Fills a new workspace from a newcomer's answers, and says what it would have done for them."""

import shlex
from collections.abc import Callable
from pathlib import Path

import typer

from deskhand.app import discovery
from deskhand.app.bootstrap import App
from deskhand.cli.commands.users import add_person
from deskhand.cli.discovery_report import show_summary
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.output import counted, note, progress_bars, show
from deskhand.cli.setup.answers import Answers, Export
from deskhand.discovery.doc_answers import try_docs
from deskhand.discovery.groups import even_sample
from deskhand.discovery.html import as_page
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import DeskhandError
from deskhand.domain.staff import Staff
from deskhand.domain.util.batching import batched
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.workspace.loader import STATE_FOLDER

# The report quotes customers, so it goes where git does not look.
_REPORT = Path(STATE_FOLDER, "discovery.html")
# Enough to know a share to within seven points.
_SAMPLE_SIZE = 200
_BATCH_SIZE = 25


def set_up(app: App, answers: Answers) -> bool:
    """Whether every step worked. One that fails does not stop the others."""
    docs, export, admin = answers.docs, answers.export, answers.admin
    worked = []
    if docs:
        audience = ["--audience", answers.audience] if answers.audience else []
        command = ["docs", "add", _absolute(docs), *audience]
        worked.append(_attempt(lambda: _add_docs(app, docs, answers.audience), command))
    if export:
        command = ["discover", _absolute(export.file)]
        worked.append(_attempt(lambda: _discover(app, export), command))
    if admin:
        command = ["users", "add", admin, "--role", "admin"]
        person = Staff(name=admin, tenant=DEFAULT_TENANT, role="admin")
        worked.append(_attempt(lambda: add_person(app, person), command))
    if export:
        command = ["triage", _absolute(export.file)]
        worked.append(_attempt(lambda: _try_past_tickets(app, export), command))
    return all(worked)


def next_commands(answers: Answers) -> list[str]:
    export = answers.export and shlex.quote(_absolute(answers.export.file))
    commands = {
        "deskhand docs add YOUR_HELP_CENTRE --audience public": not answers.docs,
        "deskhand discover YOUR_TICKETS.csv": not export,
        f"deskhand triage {export}    # to read those drafts": answers.docs and export,
        "deskhand users add YOUR_NAME --role admin": not answers.admin,
        "deskhand serve    # then open the sign-in link": True,
    }
    return [command for command, is_due in commands.items() if is_due]


def _attempt(step: Callable[[], None], command: list[str]) -> bool:
    try:
        step()
    except (DeskhandError, typer.Exit) as error:
        if isinstance(error, DeskhandError):
            note(f"Error: {error}")
        note(f"To try that again, run this in the workspace: deskhand {shlex.join(command)}")
        return False
    finally:
        note("")
    return True


def _absolute(place: str | Path) -> str:
    return str(place.resolve()) if isinstance(place, Path) else place


def _add_docs(app: App, docs: str | Path, audience: str | None) -> None:
    paths, urls = ([docs], []) if isinstance(docs, Path) else ([], [docs])
    add_docs(app, paths, ReadOptions(), audience, urls=urls)


def _discover(app: App, export: Export) -> None:
    with progress_bars() as bars:
        found = discovery.discover(app, export.openings, DEFAULT_TENANT, bars)
        found = discovery.with_doc_answers(app, found, DEFAULT_TENANT, bars)
    show_summary(found)
    if found.groups:
        report = app.environment.workspace / _REPORT
        report.write_text(as_page(found, export.file.name), "utf-8")
        show(f"The whole report is in {report}.")


def _try_past_tickets(app: App, export: Export) -> None:
    if not app.stores.document_store.catalogue(DEFAULT_TENANT):
        show("With no docs, none of your past tickets would have had a draft or a suggestion.")
        return
    written = [each for each in export.openings if each.text]
    sample, drafted, suggested = even_sample(written, _SAMPLE_SIZE), 0, 0
    with progress_bars() as bars:
        advance = bars("Trying past tickets", len(sample))
        for batch in batched(sample, _BATCH_SIZE):
            found = try_docs(batch, app.dry_run(), DEFAULT_TENANT, app.clock())
            drafted, suggested = drafted + found.drafted, suggested + found.suggested
            advance(len(batch))
    part = f"{len(sample)} of " if len(sample) < len(written) else ""
    show(
        f"Of {part}your {counted(len(written), 'past ticket')}, "
        f"{drafted} ({drafted / len(sample):.0%}) would have had a draft from the docs, and "
        f"{suggested} more ({suggested / len(sample):.0%}) a suggested passage.",
        "bold",
    )
    show("Nothing was sent. Only reading them will tell you how many are right.")
