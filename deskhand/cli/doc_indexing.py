"""Indexes files, folders and sites, for `docs add` and `docs sync`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from deskhand.app.bootstrap import App
from deskhand.cli.doc_audiences import (
    ask_audience,
    can_ask,
    lacking_audience,
    parse_audience_option,
)
from deskhand.cli.doc_base_urls import DocBaseUrls
from deskhand.cli.doc_origins import DocOrigins
from deskhand.cli.doc_sites import add_site
from deskhand.cli.output import Problems, counted, note, progress_bars, show
from deskhand.domain.audience import Audience
from deskhand.domain.documents import SourceDocument
from deskhand.domain.errors import InputError
from deskhand.domain.util.batching import batched
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.input_file import STANDARD_INPUT
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.service import IndexingResult
from deskhand.store.repositories.base_urls import BaseUrlStore

_DOCS_PER_COMMIT = 200


def add_docs(
    app: App,
    paths: list[Path],
    read_options: ReadOptions,
    audience: str | None,
    *,
    urls: Sequence[str] = (),
    prune: bool = False,
    replace_newer: bool = False,
) -> None:
    problems, result, tenant = Problems(), IndexingResult(), read_options.tenant
    given = parse_audience_option(audience)
    workspace = app.environment.workspace
    base_urls = DocBaseUrls(BaseUrlStore(app.database), tenant, workspace)
    origins = DocOrigins(app.stores.document_store, tenant, workspace, base_urls.rename)
    found = _Collector(app, origins, base_urls, read_options, given, problems)
    if paths:
        found.collect(paths)
        result.counts["removed"] = _remove_gone(app, tenant, found, prune)
        _index(app, tenant, found, result, replace_newer)
    documents = found.documents
    for url in urls:
        documents += add_site(app, tenant, url, given, prune, result, problems)
    _report(result, documents, problems)
    problems.finish()
    if paths and not (found.path_by_id or prune or result.counts["removed"]):
        raise InputError(f"No docs were found in {', '.join(map(str, paths))}.")


def _index(
    app: App, tenant: str, found: "_Collector", result: IndexingResult, replace_newer: bool
) -> None:
    with progress_bars() as bars:
        advance = bars(f"Indexing {counted(len(found.documents), 'doc')}", len(found.documents))
        for origin, documents in found.by_origin.items():
            for batch in batched(documents, _DOCS_PER_COMMIT):
                app.ingestor.add_documents(
                    tenant, origin, batch, result, replace_newer=replace_newer
                )
                advance(len(batch))


@dataclass
class _Collector:
    """Reads the paths, and decides who may see each doc. It indexes nothing."""

    app: App
    origins: DocOrigins
    base_urls: DocBaseUrls
    read_options: ReadOptions
    given_audience: Audience | None
    problems: Problems
    by_origin: dict[str, list[SourceDocument]] = field(default_factory=dict)
    path_by_id: dict[str, Path] = field(default_factory=dict)
    seen_ids: set[str] = field(default_factory=set)
    """Includes the ids of drafts, and of docs that cannot be read."""
    gone_inside: set[str] = field(default_factory=set)
    """Docs that were added by a path inside one of these folders, and are no longer there."""

    @property
    def documents(self) -> list[SourceDocument]:
        return [each for documents in self.by_origin.values() for each in documents]

    def collect(self, paths: list[Path]) -> None:
        for path in paths:
            try:
                self._add(path)
            except InputError as error:
                self.problems.report(Skipped(str(path), str(error).removeprefix(f"{path}: ")))

    def _add(self, path: Path) -> None:
        read = self._read(path)
        documents = [
            each for each in self.problems.report_skipped(read) if self._claim(each.id, path)
        ]
        documents = self._with_audiences(path, documents)
        for origin in self.origins.abandoned(path):
            self.by_origin.setdefault(origin, [])
        self.gone_inside |= self.origins.gone_inside(path, self.seen_ids)
        accepted = [each for each in documents if not each.lacks_audience]
        self.by_origin.setdefault(self.origins.name(path), []).extend(accepted)
        if refused := [each.id for each in documents if each.lacks_audience]:
            self.problems.report(lacking_audience(str(path), refused))

    def _read(self, path: Path) -> list[SourceDocument | Skipped]:
        def read(base_url: str | None) -> list[SourceDocument | Skipped]:
            options = replace(self.read_options, base_url=base_url or None)
            return list(read_documents(path, options, self.seen_ids))

        given = self.read_options.base_url
        if path == STANDARD_INPUT:
            return read(given)
        base_url = self.base_urls.remembered(path) if given is None else given
        items = read(base_url)
        self.origins.follow_move(path, [e for e in items if isinstance(e, SourceDocument)])
        if given is not None:
            self.base_urls.remember(self.origins.name(path), given)
        elif (since_move := self.base_urls.remembered(path)) != base_url:
            return read(since_move)
        return items

    def _claim(self, id: str, path: Path) -> bool:
        """The first path that has a doc with this id keeps it."""
        if (first := self.path_by_id.setdefault(id, path)) != path:
            self.problems.report(Skipped(str(path), f"{first} also has a doc with the id {id}"))
        return first == path

    def _with_audiences(self, path: Path, documents: list[SourceDocument]) -> list[SourceDocument]:
        # No audience is remembered for standard input, whose next docs may be unrelated.
        is_file = path != STANDARD_INPUT
        remembered = self.origins.remembered_audience(path) if is_file else None
        ingestor, audience = self.app.ingestor, self.given_audience
        self.origins.check_not_widening(path, audience or remembered or ingestor.default_audience)
        if audience:
            documents = [each.with_default(audience) for each in documents]
        else:
            tenant, origin = self.read_options.tenant, self.origins.name(path)
            documents = ingestor.with_audiences(tenant, origin, documents, remembered)
        unstated = [each.id for each in documents if each.lacks_audience]
        if unstated and is_file and can_ask():
            audience = ask_audience(str(path), unstated)
            documents = [e.with_default(audience) if e.lacks_audience else e for e in documents]
        if audience and is_file:
            self.origins.remember_audience(path, audience)
        return documents


def _remove_gone(app: App, tenant: str, found: _Collector, prune: bool) -> int:
    """Also removes a doc that became a draft or unreadable, whose old version must not stay."""
    gone = [
        id
        for id, stored in app.stores.document_store.stored(tenant).items()
        if id not in found.path_by_id
        and (
            id in found.seen_ids
            or (prune and (stored.origin in found.by_origin or id in found.gone_inside))
        )
    ]
    return len(app.stores.document_store.remove(tenant, gone)) if gone else 0


def _report(result: IndexingResult, documents: list[SourceDocument], problems: Problems) -> None:
    for id, origin in result.taken_over.items():
        problems.report(Skipped(id, f"replaced the doc of this id from {origin}", harmless=True))
    # Unlike other notes these are all shown, since each doc was not indexed as its author meant.
    for id, notice in result.notices:
        note(f"Note: {id}: {notice}.")
    if result.counts["older"]:
        note("To go back to an older version on purpose, give --replace-newer.")
    kinds = ("added", "updated", "unchanged", "older", "removed", "empty", "erased")
    changes = ", ".join(f"{result.counts[kind]:,} {kind}" for kind in kinds if result.counts[kind])
    show(f"Docs: {changes or 'none'}; {counted(result.counts['embedded'], 'text')} embedded.")
    current = [each for each in documents if each.id not in result.older]
    if audiences := Counter(" or ".join(each.audience) for each in current).most_common():
        show("Audiences: " + ", ".join(f"{count:,} {name}" for name, count in audiences))
