"""deskhand docs"""

from pathlib import Path
from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.output import counted, note, show, show_json, show_table
from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError

commands = typer.Typer(help="Index and manage docs.", no_args_is_help=True)

PathsArgument = Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False)]
AudienceOption = Annotated[
    str | None,
    typer.Option(
        help="Who may see docs that do not say, such as public, internal or plan:pro.",
        show_default="as last time, or as deskhand.toml says",
    ),
]


@commands.command()
def add(
    paths: PathsArgument,
    audience: AudienceOption = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
    replace_newer: options.ReplaceNewer = False,
) -> None:
    """Index docs. One whose id is already there is replaced, unless that is newer."""
    reading = options.read_options(tenant, column, encoding, day_first)
    with open_app() as app:
        add_docs(app, paths, reading, audience, replace_newer=replace_newer)


@commands.command()
def sync(
    paths: PathsArgument,
    audience: AudienceOption = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
    replace_newer: options.ReplaceNewer = False,
) -> None:
    """Index docs, and remove those that these paths no longer hold."""
    reading = options.read_options(tenant, column, encoding, day_first)
    with open_app() as app:
        add_docs(app, paths, reading, audience, prune=True, replace_newer=replace_newer)


@commands.command("list")
def list_docs(tenant: options.TenantName = DEFAULT_TENANT, as_json: options.AsJson = False) -> None:
    """List the docs that are indexed."""
    with open_app() as app:
        catalogue = app.stores.document_store.catalogue(tenant)
    if as_json:
        for info, version, passages in catalogue:
            show_json({**info.model_dump(mode="json"), "version": version, "passages": passages})
    elif catalogue:
        rows = [(i.id, ", ".join(i.audience), count, i.title[:80]) for i, _, count in catalogue]
        show_table(["Id", "Audience", "Passages", "Title"], rows)
    else:
        note("No docs yet. Add some with `deskhand docs add PATH`.")


@commands.command()
def remove(
    ids: Annotated[list[str], typer.Argument(help="As `docs list` shows them.")],
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Remove docs from the index."""
    ids = storable(ids)
    with open_app() as app:
        removed = app.stores.document_store.remove(tenant, ids)
    show(f"Removed {counted(len(removed), 'doc')}.")
    if unknown := sorted(set(ids) - set(removed)):
        raise InputError(
            f"There is no doc {', '.join(unknown)}. `deskhand docs list` shows the ids."
        )
