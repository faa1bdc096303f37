"""Reads the docs that a replay tries, with the audiences that `docs add` would give them."""

import sys
from collections.abc import Collection
from pathlib import Path

from deskhand.cli.output import Problems, counted, note
from deskhand.domain.audience import Audience
from deskhand.domain.documents import Document, SourceDocument
from deskhand.domain.errors import InputError
from deskhand.domain.snapshots import DocSnapshot
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.input_file import STANDARD_INPUT
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.replay.archive import Archive


def edited_docs(
    paths: list[Path], archive: Archive, default: Audience | None = None
) -> tuple[list[Document], set[str]]:
    """The docs, and the ids of those that are no longer published. `default` is the workspace's."""
    problems, named = Problems(), set[str]()
    edited: list[Document] = []
    for path in paths:
        if path == STANDARD_INPUT:
            raise InputError("--docs takes a file or a folder, and not standard input.")
        found = problems.report_skipped(
            read_documents(path, ReadOptions(tenant=archive.tenant), named)
        )
        edited += _with_audiences(path, list(found), archive, default)
    problems.finish()
    if paths and not named:
        raise InputError(f"No docs were found in {', '.join(map(str, paths))}.")
    return edited, named - {each.id for each in edited}


def _with_audiences(
    path: Path, found: list[SourceDocument], archive: Archive, default: Audience | None
) -> list[SourceDocument]:
    earlier = _earlier_versions([each.id for each in found], archive)
    # A new doc inherits the --audience of the other docs in its folder, if they all agree.
    [usual, *others] = {each.origin_audience or default for each in earlier.values()} or {default}
    defaults = {id: each.default_audience or default for id, each in earlier.items()}
    found = [each.with_default(defaults.get(each.id, None if others else usual)) for each in found]
    if new := [each for each in found if each.id not in earlier]:
        audiences = ", ".join(sorted({" or ".join(each.audience) for each in new}))
        note(f"{path}: {counted(len(new), 'new doc')}, such as {new[0].id}, taken as {audiences}.")
    for each in found:
        if each.lacks_audience:
            note(f"Note: {each.id}: taken as internal, because nobody has said who may read it.")
        elif each.narrowed_by:
            note(f"Note: {each.id}: taken as internal, because it {each.narrowed_by}.")
    return found


def _earlier_versions(ids: Collection[str], archive: Archive) -> dict[str, DocSnapshot]:
    spans = sorted(archive.doc_spans(0, sys.maxsize), key=lambda span: span.added_in)
    latest = {each.id: each for each in spans}
    # Naming a folder above the one that was added makes the ids longer.
    tails = ((id, id.split("/", cut)[-1]) for id in ids for cut in range(id.count("/"), -1, -1))
    earlier = {id: tail for id, tail in tails if tail in latest}
    kept = archive.docs([latest[each] for each in set(earlier.values())])
    by_id = {each.info.id: each for each in kept}
    return {id: by_id[tail] for id, tail in earlier.items() if tail in by_id}
