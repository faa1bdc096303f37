"""Each tenant's searchable docs, kept in step with the document store."""

import copy
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deskhand.context.search.hits import Hit
from deskhand.context.search.index import DocIndex
from deskhand.context.search.query import Query
from deskhand.domain.base import digest
from deskhand.domain.documents import DocumentInfo, IndexedDocument, View
from deskhand.domain.models import Encoder
from deskhand.domain.ports import Approval, DocumentRepository
from deskhand.domain.recorded_reads import WITHDRAWN, IndexVersion, ReadRecorder
from deskhand.domain.snapshots import ApprovalSnapshot

# Approvals arrive all day. Rebuilding for them may take one part in this many of a worker's time.
_REBUILD_RATIO = 20


class TenantIndex:
    """One tenant's docs at one moment. Every way in filters by audience first."""

    def __init__(
        self,
        tenant: str,
        mark: IndexVersion,
        index: DocIndex,
        approvals: Sequence[Approval],
        document_store: DocumentRepository,
    ) -> None:
        self.index, self.mark = index, mark
        self._recorder: ReadRecorder | None = None
        self._tenant, self._document_store = tenant, document_store
        counts = Counter(approval.doc_id for approval in approvals)
        self._boosts = {id: count / (count + 1) for id, count in counts.items()}
        positions: dict[str, list[int]] = defaultdict(list)
        self._successors: dict[str, list[DocumentInfo]] = defaultdict(list)
        for position, document in enumerate(index.documents):
            for name in document.info.audience:
                positions[name].append(position)
            for id in set(document.info.supersedes) - {document.info.id}:
                self._successors[id].append(document.info)
        self._positions = {name: np.array(each) for name, each in positions.items()}

    def noting(self, notes: ReadRecorder) -> "TenantIndex":
        """A copy that records its version and its database reads, for replay."""
        recording = copy.copy(self)
        recording._recorder, notes.index_version = notes, self.mark
        return recording

    def search(self, query: Query, audiences: Collection[str], limit: int) -> list[Hit]:
        hits = self.index.search(query, self._allowed(audiences), limit, self._boosts)
        return self._still_visible(hits, audiences)

    def corrected(self, text: str, audiences: Collection[str]) -> str:
        return self.index.corrected(text, self._allowed(audiences))

    def mentioning(self, identifier: str, audiences: Collection[str]) -> list[Hit]:
        hits = self.index.mentioning(identifier, self._allowed(audiences))
        return self._still_visible(hits, audiences)

    def linked(self, hit: Hit, audiences: Collection[str]) -> list[Hit]:
        return self._still_visible(self.index.linked(hit, self._allowed(audiences)), audiences)

    def open_texts(self, text: str, audiences: Collection[str], limit: int) -> list[str]:
        hits = self.search(Query(text), audiences, limit)
        return [passage.text for hit in hits for passage in hit.document.passages]

    def closed_texts(self, text: str, audiences: Collection[str], limit: int) -> list[str]:
        """The nearest docs that such a reader may not see. Only for finding leaks in a reply."""
        hits = self.index.search(Query(text), ~self._allowed(audiences), limit)
        return [passage.text for hit in hits for passage in hit.document.passages]

    def successors(self, doc_id: str) -> Sequence[DocumentInfo]:
        return self._successors.get(doc_id, ())

    def _allowed(self, audiences: Collection[str]) -> NDArray[np.bool_]:
        allowed = np.zeros(len(self.index.documents), dtype=np.bool_)
        for name in self._positions.keys() & audiences:
            allowed[self._positions[name]] = True
        return allowed

    def _still_visible(self, hits: list[Hit], audiences: Collection[str]) -> list[Hit]:
        """The index may lag, so the database is asked again about audiences and versions."""
        versions = {hit.document.info.id: hit.document.version for hit in hits}

        def withdrawn() -> list[str]:
            current = (
                self._document_store.visible(self._tenant, audiences, versions) if hits else {}
            )
            return [id for id, version in versions.items() if current.get(id) != version]

        gone = (self._recorder or ReadRecorder()).read(WITHDRAWN, (digest(versions),), withdrawn)
        return [hit for hit in hits if hit.document.info.id not in gone]


@dataclass(frozen=True)
class _CacheEntry:
    tenant_index: TenantIndex
    documents: dict[str, IndexedDocument]
    revisions: tuple[int, int]
    next_rebuild_at: float


class IndexCache:
    def __init__(
        self,
        document_store: DocumentRepository,
        encoder: Encoder,
        *,
        may_lag: bool = True,
    ) -> None:
        self._may_lag = may_lag
        self._document_store, self._encoder = document_store, encoder
        self._entries: dict[str, _CacheEntry] = {}

    def current(self, tenant: str) -> TenantIndex:
        revisions, built = self._document_store.revisions(tenant), self._entries.get(tenant)
        if (
            built is None
            or built.revisions[0] != revisions[0]
            or (built.revisions != revisions and time.monotonic() >= built.next_rebuild_at)
        ):
            built = self._entries[tenant] = self._build(tenant, revisions, built)
        return built.tenant_index

    def _build(
        self, tenant: str, revisions: tuple[int, int], before: _CacheEntry | None
    ) -> _CacheEntry:
        started = time.monotonic()
        documents = self._document_store.load(
            tenant, revisions[0], before.documents if before else {}
        )
        approvals = self._document_store.approvals(tenant, revisions[1])
        mark = IndexVersion(
            docs=revisions[0], approvals=revisions[1], taught=fingerprint(approvals)
        )
        index = DocIndex(
            _with_questions(documents, approvals),
            self._encoder,
            before.tenant_index.index if before else None,
        )
        return _CacheEntry(
            TenantIndex(tenant, mark, index, approvals, self._document_store),
            {document.info.id: document for document in documents},
            revisions,
            started + (time.monotonic() - started) * _REBUILD_RATIO if self._may_lag else 0,
        )


def fingerprint(approvals: Sequence[Approval] | Sequence[ApprovalSnapshot]) -> str:
    return digest(sorted(each.action_id for each in approvals))[:12]


def _with_questions(
    documents: Sequence[IndexedDocument], approvals: Sequence[Approval]
) -> list[IndexedDocument]:
    """Adds the questions that each doc is known to answer. They rank it, and are never quoted."""
    asked: dict[tuple[str, str], list[Approval]] = defaultdict(list)
    for approval in approvals:
        asked[approval.doc_id, approval.doc_version].append(approval)
    return [_extended(each, asked.get((each.info.id, each.version), [])) for each in documents]


def _extended(document: IndexedDocument, approvals: Sequence[Approval]) -> IndexedDocument:
    usable = [each for each in approvals if each.passage < len(document.passages)]
    if not usable:
        return document
    return replace(
        document,
        views=(*document.views, *(View("approved", a.question, a.passage) for a in usable)),
        vectors=np.vstack([document.vectors, *(a.vector for a in usable)]),
    )
