"""deskhand docs"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import options
from deskhand.cli.batching import batched
from deskhand.cli.output import Problems, counted, note, progress_bars, show, show_json, show_table
from deskhand.cli.wiring import App, open_app
from deskhand.connectors.files.documents import read_documents
from deskhand.connectors.files.options import ReadOptions
from deskhand.connectors.files.problems import Skipped
from deskhand.domain.audience import parse_audiences
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.documents import Document
from deskhand.domain.errors import InputError
from deskhand.streams.feeding import Indexed

commands = typer.Typer(help="Index and manage docs.", no_args_is_help=True)

_DOCS_PER_COMMIT = 200

Paths = Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False)]
Audience = Annotated[
    str | None,
    typer.Option(
        help="Who may see docs that do not say, such as internal or plan:pro.",
        show_default="public",
    ),
]


@commands.command()
def add(
    paths: Paths,
    audience: Audience = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
) -> None:
    """Index docs. One whose id is already there is replaced."""
    with open_app() as app:
        add_docs(app, paths, options.read_options(tenant, column, encoding, day_first), audience)


@commands.command()
def sync(
    paths: Paths,
    audience: Audience = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
) -> None:
    """Index docs, and remove those that these paths no longer hold."""
    reading = options.read_options(tenant, column, encoding, day_first)
    with open_app() as app:
        add_docs(app, paths, reading, audience, prune=True)


@commands.command("list")
def list_docs(tenant: options.TenantName = DEFAULT_TENANT, as_json: options.AsJson = False) -> None:
    """List the docs that are indexed."""
    with open_app() as app:
        catalogue = app.library.catalogue(tenant)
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
    with open_app() as app:
        removed = app.library.remove(tenant, ids)
    show(f"Removed {counted(len(removed), 'doc')}.")
    if unknown := sorted(set(ids) - set(removed)):
        raise InputError(
            f"There is no doc {', '.join(unknown)}. `deskhand docs list` shows the ids."
        )


def add_docs(
    app: App, paths: list[Path], reading: ReadOptions, audience: str | None, *, prune: bool = False
) -> None:
    problems, tally, tenant = Problems(), Indexed(), reading.tenant
    found = _read_all(paths, reading, _audiences(audience), problems)
    ids = {document.id for documents in found.values() for document in documents}
    if prune:
        stored = app.library.stored(tenant)
        gone = [id for id, each in stored.items() if each.origin in found and id not in ids]
        tally.counts["removed"] = len(app.library.remove(tenant, gone)) if gone else 0
    with progress_bars() as bars:
        advance = bars(f"Indexing {counted(len(ids), 'doc')}", len(ids))
        for origin, documents in found.items():
            for batch in batched(documents, _DOCS_PER_COMMIT):
                app.feeder.add_documents(tenant, origin, batch, tally)
                advance(len(batch))
    for id, origin in tally.taken_over.items():
        problems.report(Skipped(id, f"replaced the doc of this id from {origin}", harmless=True))
    _summarise(tally.counts, [document for documents in found.values() for document in documents])
    problems.finish()
    if not ids and not prune:
        raise InputError(f"No docs were found in {', '.join(map(str, paths))}.")


def _read_all(
    paths: list[Path], reading: ReadOptions, audiences: tuple[str, ...] | None, problems: Problems
) -> dict[str, list[Document]]:
    """Docs by origin. All are read first, so a fault in one file leaves the index as it was."""
    found: dict[str, list[Document]] = {}
    holders: dict[str, Path] = {}
    for path in paths:
        documents = found.setdefault(str(path.resolve()), [])
        for document in problems.sift(read_documents(path, reading, audiences)):
            if holders.setdefault(document.id, path) == path:
                documents.append(document)
            else:
                reason = f"{holders[document.id]} also has a doc with the id {document.id}"
                problems.report(Skipped(str(path), reason))
    return found


def _audiences(given: str | None) -> tuple[str, ...] | None:
    try:
        return None if given is None else parse_audiences(given) or parse_audiences([repr(given)])
    except ValueError as error:
        raise InputError(f"--audience: {error}.") from None


def _summarise(counts: Counter[str], documents: list[Document]) -> None:
    kinds = ("added", "updated", "unchanged", "removed", "empty")
    changes = ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind])
    show(f"Docs: {changes or 'none'}; {counted(counts['embedded'], 'text')} embedded.")
    audiences = Counter(" or ".join(document.audience) for document in documents)
    if audiences:
        show(
            "Audiences: "
            + ", ".join(f"{count:,} {name}" for name, count in audiences.most_common())
        )
