"""deskhand docs"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.doc_sites import remove_site
from deskhand.cli.output import counted, show, show_json, show_table
from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.ingestion.web.urls import is_url, parse_url
from deskhand.store.repositories.sites import SiteStore

commands = typer.Typer(help="Index and manage docs.", no_args_is_help=True)

SourcesArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH_OR_URL...", help="Files, folders, sites or sitemaps.", show_default=False
    ),
]
BaseUrlOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="Where the files are published, so that their links work and answers link to them.",
        show_default="as last time",
    ),
]
AudienceOption = Annotated[
    str | None,
    typer.Option(
        help="Who may see docs that do not say, such as public, internal or plan:pro.",
        show_default="as last time, or as deskhand.toml says",
    ),
]


@commands.command("sync", help="Index docs, and remove those that are no longer there.")
@commands.command("add", help="Index docs. One with the same id is replaced, unless that is newer.")
def add_or_sync(
    context: typer.Context,
    sources: SourcesArgument,
    audience: AudienceOption = None,
    base_url: BaseUrlOption = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
    replace_newer: options.ReplaceNewer = False,
) -> None:
    urls = list(dict.fromkeys(parse_url(each) for each in sources if is_url(each)))
    paths = [Path(each) for each in sources if not is_url(each)]
    if not paths and (base_url or column or encoding or day_first is not None):
        raise InputError(
            "--base-url, --column, --encoding and the order of dates are for files, not for a URL."
        )
    read_options = replace(
        options.read_options(tenant, column, encoding, day_first),
        base_url=base_url and _parse_base_url(base_url),
    )
    prune = context.command.name == "sync"
    with open_app() as app:
        add_docs(
            app, paths, read_options, audience, urls=urls, prune=prune, replace_newer=replace_newer
        )


def _parse_base_url(given: str) -> str:
    try:
        if "?" in given or "#" in given:
            raise InputError("Give the address of a folder, without ? or #.")
        return parse_url(given)
    except InputError as error:
        raise InputError(f"--base-url: {error}") from None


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
def sites(tenant: options.TenantName = DEFAULT_TENANT, as_json: options.AsJson = False) -> None:
    """List the sites that workers refresh, and how the last crawl of each went."""
    with open_app() as app:
        found = SiteStore(app.database, app.clock).sites(tenant)
        counts = Counter(each.origin for each in app.stores.document_store.stored(tenant).values())
    rows = [
        {
            "url": each.url,
            "docs": counts[each.url],
            "crawled_at": each.crawled_at and each.crawled_at.isoformat(timespec="seconds"),
            "problem": each.problem,
        }
        for each in found
    ]
    if as_json:
        for row in rows:
            show_json(row)
    else:
        cells = (["" if each is None else each for each in row.values()] for row in rows)
        if_empty = "No sites yet. Add one with `deskhand docs add URL`."
        show_table(["Site", "Docs", "Last crawl", "Problem"], cells, if_empty)


@commands.command()
def remove(
    ids: Annotated[
        list[str], typer.Argument(help="Docs as `docs list` shows them, or sites' URLs.")
    ],
    keep_docs: Annotated[
        bool, typer.Option("--keep-docs", help="Only stop refreshing the sites.")
    ] = False,
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Remove docs from the index. A site's URL removes its docs, and stops its refreshes."""
    ids = storable(ids)
    if keep_docs and not all(map(is_url, ids)):
        raise InputError(
            "--keep-docs goes with the URL of a site, as `deskhand docs sites` shows it."
        )
    with open_app() as app:
        # A doc from a file may have a URL as its id.
        removed = [] if keep_docs else app.stores.document_store.remove(tenant, ids)
        others = sorted(set(ids) - set(removed))
        urls = list(filter(is_url, others))
        if len(urls) < len(ids):
            show(f"Removed {counted(len(removed), 'doc')}.")
        for url in urls:
            count = remove_site(app, tenant, parse_url(url), keep_docs=keep_docs)
            show(f"Stopped refreshing {url}, and removed {counted(count, 'doc')}.")
    if unknown := [each for each in others if each not in urls]:
        raise InputError(
            f"There is no doc {', '.join(unknown)}. `deskhand docs list` shows the ids."
        )
