"""deskhand models"""

from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.output import progress_bars, show, show_table
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import InputError
from deskhand.store.auth.audit import COMMAND_LINE
from deskhand.training.model_store import ModelVersion

commands = typer.Typer(help="List, retrain and roll back intent models.", no_args_is_help=True)


@commands.command("list")
def list_models(tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """List every version of the intent model."""
    with open_app() as app:
        versions = app.stores.model_store.versions(tenant)
    headers = ["Version", "", "Trained", "Examples", "Intents", "Held-out accuracy"]
    if_empty = "Nothing has been trained yet, so only the playbooks' examples are used."
    show_table(headers, map(_row, versions), if_empty)


@commands.command()
def retrain(tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """Retrain with reviews. A better model takes over, and has to earn automation again."""
    with open_app() as app, progress_bars() as bars:
        outcome = app.retrainer.retrain(tenant, COMMAND_LINE, bars)
    show(outcome)


@commands.command()
def rollback(
    version: Annotated[int | None, typer.Argument(show_default="the one before")] = None,
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Make another version active. Running workers switch with their next batch."""
    with open_app() as app:
        versions = app.stores.model_store.versions(tenant)
        if version is None:
            version = _previous(versions)
        if version not in {each.number for each in versions}:
            raise InputError(f"There is no model {version}. `deskhand models list` shows them.")
        app.models.activate(tenant, version)
        serving = app.models.version(tenant)
    if serving == version:
        show(f"Model {version} is active.")
    else:
        substitute = f"model {serving} serves" if serving else "workers will train one"
        show(
            f"Model {version} is chosen, but the playbooks' examples or the encoder have changed"
            f" since, so {substitute} in its place. Undo that change to get it back."
        )


def _previous(versions: list[ModelVersion]) -> int:
    active = next((each.number for each in versions if each.active), 0)
    # An erasure removes versions, and so leaves gaps.
    if not (earlier := [each.number for each in versions if each.number < active]):
        raise InputError("There is no earlier model to go back to.")
    return max(earlier)


def _row(version: ModelVersion) -> list[object]:
    report, accuracy = version.report, version.report["accuracy"]
    return [
        version.number,
        "active" if version.active else "",
        f"{version.created_at:%Y-%m-%d %H:%M} UTC",
        f"{report['examples']:,}",
        report["intents"],
        "not measured" if accuracy is None else f"{accuracy:.1%}",
    ]
