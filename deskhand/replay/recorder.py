"""Writes a recording."""

import json
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from deskhand.domain.base import Model
from deskhand.domain.snapshots import DocSpan
from deskhand.replay.archive import Archive
from deskhand.replay.case import Case
from deskhand.replay.recording import (
    APPROVALS,
    CASES,
    FORMAT,
    MANIFEST,
    RecordingManifest,
    part_name,
)


@dataclass
class _Versions:
    """The versions of workspaces, models, policies and docs that the cases refer to."""

    workspaces: set[str] = field(default_factory=set)
    models: set[int] = field(default_factory=set)
    policies: set[int] = field(default_factory=set)
    docs: set[int] = field(default_factory=set)
    approvals: set[int] = field(default_factory=set)

    def collecting(self, cases: Iterable[Case]) -> Iterator[Case]:
        for case in cases:
            for inputs in (step.witness for step in case.steps):
                self.workspaces.add(inputs.workspace)
                if inputs.model is not None:
                    self.models.add(inputs.model)
                if inputs.policy is not None:
                    self.policies.add(inputs.policy)
                if inputs.shelf:
                    self.docs.add(inputs.shelf.docs)
                    self.approvals.add(inputs.shelf.approvals)
            yield case


def write_recording(
    file: IO[bytes],
    archive: Archive,
    cases: Iterable[Case],
    now: datetime,
    *,
    pseudonymised: bool,
) -> int:
    """Writes the cases as given, with all that they refer to, and returns their number."""
    versions = _Versions()
    with ZipFile(file, "w", ZIP_DEFLATED) as zip_file:
        count = _write_lines(zip_file, CASES, versions.collecting(cases))
        _write_settings(zip_file, archive, versions)
        for version in sorted(versions.models):
            if model := archive.model(version):
                zip_file.writestr(part_name("models", version), model.model_dump_json())
        approvals = archive.approvals(*_range(versions.approvals))
        _write_lines(zip_file, APPROVALS, approvals)
        manifest = RecordingManifest(
            format=FORMAT,
            tenant=archive.tenant,
            made_at=now,
            cases=count,
            pseudonymised=pseudonymised,
            docs=_write_docs(zip_file, archive, sorted(versions.docs)),
        )
        zip_file.writestr(MANIFEST, manifest.model_dump_json())
    return count


def with_customer_snapshots(archive: Archive, cases: Iterable[Case]) -> Iterator[Case]:
    return (each.model_copy(update={"holdings": archive.customer_snapshot(each)}) for each in cases)


def _write_lines(zip_file: ZipFile, name: str, items: Iterable[Model]) -> int:
    count = 0
    with zip_file.open(name, "w", force_zip64=True) as part:
        for item in items:
            part.write(item.model_dump_json().encode() + b"\n")
            count += 1
    return count


def _write_settings(zip_file: ZipFile, archive: Archive, versions: _Versions) -> None:
    for name in sorted(versions.workspaces):
        if (files := archive.workspace_files(name)) is not None:
            zip_file.writestr(part_name("workspaces", name), json.dumps(dict(files)))
    for version in sorted(versions.policies):
        zip_file.writestr(part_name("policies", version), archive.policy(version).model_dump_json())


def _write_docs(zip_file: ZipFile, archive: Archive, revisions: list[int]) -> tuple[DocSpan, ...]:
    def was_searched(span: DocSpan) -> bool:
        revision = revisions[bisect_left(revisions, span.added_in)]
        return span.overlaps(revision, revision)

    found = archive.doc_spans(*_range(revisions)) if revisions else []
    spans = {each[:2]: each for each in found if was_searched(each)}
    written: list[DocSpan] = []
    for doc in archive.docs(list(spans.values())):
        zip_file.writestr(part_name("docs", len(written)), doc.model_dump_json())
        written.append(spans[doc.info.id, doc.added_in])
    return tuple(written)


def _range(revisions: Collection[int]) -> tuple[int, int]:
    return min(revisions, default=0), max(revisions, default=0)
