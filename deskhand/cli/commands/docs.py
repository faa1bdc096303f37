"""deskhand docs"""

from pathlib import Path
from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.output import counted, show, show_json, show_table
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


@commands.command("sync", help="Index docs, and remove those that these paths no longer hold.")
@commands.command("add", help="Index docs. One with the same id is replaced, unless that is newer.")
def add_or_sync(
    context: typer.Context,
    paths: PathsArgument,
    audience: AudienceOption = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
    replace_newer: options.ReplaceNewer = False,
) -> None:
    read_options = options.read_options(tenant, column, encoding, day_first)
    prune = context.command.name == "sync"
    with open_app() as app:
        add_docs(app, paths, read_options, audience, prune=prune, replace_newer=replace_newer)


@commands.command("list")
def list_docs(tenant: options.TenantName = DEFAULT_TENANT, as_json: options.AsJson = False) -> None:
    """List the docs that are indexed."""
    with open_app() as app:
        catalogue = app.stores.document_store.catalogue(tenant)
    if as_json:
        for info, version, passages in catalogue:
            show_json({**info.model_dump(mode="json"), "version": version, "passages": passages})
    else:
        rows = [(i.id, ", ".join(i.audience), count, i.title[:80]) for i, _, count in catalogue]
        if_empty = "No docs yet. Add some with `deskhand docs add PATH`."
        show_table(["Id", "Audience", "Passages", "Title"], rows, if_empty)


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
