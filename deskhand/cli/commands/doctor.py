"""deskhand doctor"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import typer

from deskhand.app.bootstrap import App
from deskhand.app.database import open_database
from deskhand.app.resources import Resources
from deskhand.app.settings import read_environment
from deskhand.cli import doctor_checks
from deskhand.cli.doctor_checks import DoctorWarning
from deskhand.cli.output import counted, show
from deskhand.domain.errors import DeskhandError
from deskhand.workspace.loader import load_workspace

DoctorCheck = Callable[[], Iterator[str]]


def doctor() -> None:
    """Check the workspace, database, models, Kafka and connections, and say what to do."""
    environment = read_environment()
    workspace = load_workspace(environment.workspace.resolve())
    show(f"ok       workspace: {counted(len(workspace.playbooks), 'playbook')}")
    with ExitStack() as stack:
        database = stack.enter_context(open_database(environment))
        app = App(environment, workspace, Resources.of(environment, workspace, database), stack)
        failures = sum(not _passes(name, examine) for name, examine in _examinations(app))
    if failures:
        show(f"\n{counted(failures, 'check')} failed.", "bold")
        raise typer.Exit(1)


def _examinations(app: App) -> Iterator[tuple[str, DoctorCheck]]:
    yield "database", partial(doctor_checks.backlog, app)
    yield "models", partial(doctor_checks.models, app)
    yield "stages", partial(doctor_checks.stages, app)
    if app.broker:
        yield "kafka", partial(doctor_checks.kafka, app.broker)
    for name in app.workspace.settings.connections:
        yield name, partial(doctor_checks.connection, app, name)


def _passes(name: str, examine: DoctorCheck) -> bool:
    try:
        for finding in examine():
            is_caution = isinstance(finding, DoctorWarning)
            label = "warning" if is_caution else "ok"
            show(f"{label:8} {name}: {finding}", "yellow" if is_caution else None)
    except DeskhandError as error:
        show(f"failed   {name}: {error}", "red")
        return False
    return True
