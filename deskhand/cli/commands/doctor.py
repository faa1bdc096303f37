"""deskhand doctor"""

from collections.abc import Iterator
from contextlib import ExitStack

import typer

from deskhand.app.bootstrap import App
from deskhand.app.database import open_database
from deskhand.app.resources import Resources
from deskhand.app.settings import read_environment
from deskhand.cli import doctor_checks
from deskhand.cli.doctor_checks import DoctorWarning
from deskhand.cli.doctor_llm import llm_checks
from deskhand.cli.output import counted, show
from deskhand.domain.errors import DeskhandError
from deskhand.store.controls import PostgresBudget
from deskhand.workspace.loader import load_workspace


def doctor() -> None:
    """Check the workspace, database, models, Kafka and connections, and say what to do."""
    environment = read_environment()
    workspace = load_workspace(environment.workspace.resolve())
    show(f"ok       workspace: {counted(len(workspace.playbooks), 'playbook')}")
    with ExitStack() as stack:
        database = stack.enter_context(open_database(environment))
        app = App(environment, workspace, Resources.of(environment, workspace, database), stack)
        failures = sum(not _passes(name, findings) for name, findings in _checks(app))
    if failures:
        show(f"\n{counted(failures, 'check')} failed.", "bold")
        raise typer.Exit(1)


def _checks(app: App) -> Iterator[tuple[str, Iterator[str]]]:
    """Each check is a generator, so it runs only when `_passes` iterates over it."""
    yield "database", doctor_checks.backlog(app)
    yield "models", doctor_checks.models(app)
    yield "stages", doctor_checks.stages(app)
    if llm := app.workspace.settings.llm:
        yield from llm_checks(llm, PostgresBudget(app.database, llm.daily_tokens))
    if app.broker:
        yield "kafka", doctor_checks.kafka(app.broker)
    for name in app.workspace.settings.connections:
        yield name, doctor_checks.connection(app, name)


def _passes(name: str, findings: Iterator[str]) -> bool:
    try:
        for finding in findings:
            is_warning = isinstance(finding, DoctorWarning)
            label = "warning" if is_warning else "ok"
            show(f"{label:8} {name}: {finding}", "yellow" if is_warning else None)
    except DeskhandError as error:
        show(f"failed   {name}: {error}", "red")
        return False
    return True
