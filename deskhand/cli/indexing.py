"""Brings the index in line with files and folders of docs."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from deskhand.cli.output import Problems, counted, progress_bars, show
from deskhand.cli.wiring import App
from deskhand.connectors.files.documents import read_documents
from deskhand.connectors.files.options import ReadOptions
from deskhand.connectors.files.problems import Skipped
from deskhand.domain.audience import PUBLIC, parse_audiences
from deskhand.domain.batching import batched
from deskhand.domain.documents import Document
from deskhand.domain.errors import InputError
from deskhand.streams.feeding import Indexed

_DOCS_PER_COMMIT = 200


@dataclass
class _Found:
    by_origin: dict[str, list[Document]] = field(default_factory=dict)
    holders: dict[str, Path] = field(default_factory=dict)
    """The path that each usable doc is in, by id."""
    named: set[str] = field(default_factory=set)
    """Every id that was met, including those of drafts and of docs that cannot be read."""


def add_docs(
    app: App, paths: list[Path], reading: ReadOptions, audience: str | None, *, prune: bool = False
) -> None:
    problems, tally, found, tenant = Problems(), Indexed(), _Found(), reading.tenant
    given = _audiences(audience)
    for path in paths:
        try:
            _read(path, reading, _audience_for(app, tenant, path, given), found, problems)
        except InputError as error:
            problems.report(Skipped(str(path), str(error).removeprefix(f"{path}: ")))
    tally.counts["removed"] = _remove_gone(app, tenant, found, prune)
    with progress_bars() as bars:
        advance = bars(f"Indexing {counted(len(found.holders), 'doc')}", len(found.holders))
        for origin, documents in found.by_origin.items():
            for batch in batched(documents, _DOCS_PER_COMMIT):
                app.feeder.add_documents(tenant, origin, batch, tally)
                advance(len(batch))
    for id, origin in tally.taken_over.items():
        problems.report(Skipped(id, f"replaced the doc of this id from {origin}", harmless=True))
    _summarise(tally.counts, [each for documents in found.by_origin.values() for each in documents])
    problems.finish()
    if not (found.holders or prune or tally.counts["removed"]):
        raise InputError(f"No docs were found in {', '.join(map(str, paths))}.")


def _audience_for(
    app: App, tenant: str, path: Path, given: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    """Leaving out --audience must never open up what was added with it."""
    here = path.resolve()
    if given:
        app.library.set_origin_audience(tenant, str(here), given)
        return given
    earlier = {Path(origin): each for origin, each in app.library.origin_audiences(tenant).items()}
    inherited = next((earlier[each] for each in (here, *here.parents) if each in earlier), None)
    for origin, audiences in earlier.items():
        if here in origin.parents and audiences != (inherited or (PUBLIC,)):
            raise InputError(
                f"it holds {origin}, which was added for {' or '.join(audiences)}; "
                "name the paths one by one, or give --audience"
            )
    return inherited


def _read(
    path: Path,
    reading: ReadOptions,
    audiences: tuple[str, ...] | None,
    found: _Found,
    problems: Problems,
) -> None:
    documents = list(problems.sift(read_documents(path, reading, audiences, found.named)))
    kept = found.by_origin.setdefault(str(path.resolve()), [])
    for document in documents:
        if (holder := found.holders.setdefault(document.id, path)) == path:
            kept.append(document)
        else:
            problems.report(
                Skipped(str(path), f"{holder} also has a doc with the id {document.id}")
            )


def _remove_gone(app: App, tenant: str, found: _Found, prune: bool) -> int:
    """A doc that became a draft, or whose audience cannot be read, must not live on as it was."""
    gone = [
        id
        for id, stored in app.library.stored(tenant).items()
        if id not in found.holders
        and (id in found.named or (prune and stored.origin in found.by_origin))
    ]
    return len(app.library.remove(tenant, gone)) if gone else 0


def _audiences(given: str | None) -> tuple[str, ...] | None:
    try:
        return None if given is None else parse_audiences(given) or parse_audiences([repr(given)])
    except ValueError as error:
        raise InputError(f"--audience: {error}.") from None


def _summarise(counts: Counter[str], documents: list[Document]) -> None:
    kinds = ("added", "updated", "unchanged", "removed", "empty", "erased")
    changes = ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind])
    show(f"Docs: {changes or 'none'}; {counted(counts['embedded'], 'text')} embedded.")
    audiences = Counter(" or ".join(document.audience) for document in documents)
    if audiences:
        show(
            "Audiences: "
            + ", ".join(f"{count:,} {name}" for name, count in audiences.most_common())
        )
