"""Each tenant's searchable docs, kept in step with the document store."""

import copy
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deskhand.context.search.expected_searches import ExpectedSearches, SearchRequest, SearchResult
from deskhand.context.search.hits import Hit, id_of
from deskhand.context.search.index import DocIndex
from deskhand.context.search.query import Query
from deskhand.context.search.sources import DocSource, SearchableDocs, WithQuestions
from deskhand.domain.base import digest
from deskhand.domain.documents import DocumentInfo
from deskhand.domain.models import Encoder, Vectors
from deskhand.domain.ports import Approval, DocumentRepository
from deskhand.domain.recorded_reads import WITHDRAWN, IndexVersion, ReadRecorder
from deskhand.domain.snapshots import ApprovalSnapshot
from deskhand.domain.util.keyed_locks import KeyedLocks
from deskhand.domain.util.sized_cache import SizedCache

# Approvals arrive all day. Updating for them may take one part in this many of a worker's time.
_REBUILD_RATIO = 20
_BYTES_PER_APPROVAL = 3_000
_BYTES_PER_TENANT = 10_000


class TenantIndex:
    """One tenant's docs at one moment.

    Searches filter by audience first. `closed_texts`, `successors` and `index` also give docs
    that the reader may not see.
    """

    def __init__(
        self,
        tenant: str,
        version: IndexVersion,
        index: DocIndex,
        approvals: Sequence[Approval],
        document_store: DocumentRepository,
    ) -> None:
        self.index, self.version = index, version
        self._recorder: ReadRecorder | None = None
        self._expected: ExpectedSearches | None = None
        self._tenant, self._document_store = tenant, document_store
        counts = Counter(approval.doc_id for approval in approvals)
        self._boosts = {id: count / (count + 1) for id, count in counts.items()}
        positions: dict[str, list[int]] = defaultdict(list)
        self._successors: dict[str, list[str]] = defaultdict(list)
        for position, document in enumerate(index.docs):
            for name in document.audience:
                positions[name].append(position)
            for id in set(document.supersedes) - {document.id}:
                self._successors[id].append(document.id)
        self._positions = {name: np.array(each) for name, each in positions.items()}

    def with_grouped_searches(self) -> "TenantIndex":
        """A copy that runs the searches that it is told to `expect` in groups."""
        batched = copy.copy(self)
        batched._expected = ExpectedSearches(self._search_together)
        return batched

    def with_recorder(self, recorder: ReadRecorder) -> "TenantIndex":
        """A copy that records its version and its database reads, for replay."""
        recording = copy.copy(self)
        recording._recorder, recorder.index_version = recorder, self.version
        return recording

    def search(self, query: Query, audiences: Collection[str], limit: int) -> list[Hit]:
        search = SearchRequest(query, frozenset(audiences), limit)
        expected = self._expected.result_of(search) if self._expected else None
        return self._without_withdrawn(*(expected or self._search_together([search])[search]))

    def expect(self, query: Query, audiences: Collection[str], limit: int) -> None:
        if self._expected:
            self._expected.add(SearchRequest(query, frozenset(audiences), limit))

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
        ids = self._successors.get(doc_id)
        return [each.info for each in self.index.read(ids).values()] if ids else []

    @property
    def audiences(self) -> Collection[str]:
        """All that any doc names."""
        return self._positions.keys()

    def nearest(self, vector: Vectors, audiences: Collection[str]) -> list[Vectors]:
        return self.index.nearest(vector, self._allowed(audiences))

    def _allowed(self, audiences: Collection[str]) -> NDArray[np.bool_]:
        allowed = np.zeros(len(self.index.docs), dtype=np.bool_)
        for name in self._positions.keys() & audiences:
            allowed[self._positions[name]] = True
        return allowed

    def _search_together(
        self, searches: Sequence[SearchRequest]
    ) -> dict[SearchRequest, SearchResult]:
        """Audiences that no doc has are left out, so most senders share one check of the hits."""
        readers = [frozenset(self._positions.keys() & each.audiences) for each in searches]
        wanted = [(each.query, self._allowed(each.audiences), each.limit) for each in searches]
        found = self.index.search_together(wanted, self._boosts)
        ids: dict[frozenset[str], set[str]] = defaultdict(set)
        for reader, hits in zip(readers, found, strict=True):
            ids[reader].update(map(id_of, hits))
        visible = {reader: self._visible(reader, own) for reader, own in ids.items()}
        return {
            search: SearchResult(hits, visible[reader])
            for search, reader, hits in zip(searches, readers, found, strict=True)
        }

    def _visible(self, audiences: Collection[str], ids: Collection[str]) -> Mapping[str, str]:
        return self._document_store.visible(self._tenant, audiences, ids) if ids else {}

    def _still_visible(self, hits: list[Hit], audiences: Collection[str]) -> list[Hit]:
        """The index may lag, so the database is asked again about audiences and versions."""
        return self._without_withdrawn(hits, self._visible(audiences, set(map(id_of, hits))))

    def _without_withdrawn(self, hits: list[Hit], visible: Mapping[str, str]) -> list[Hit]:
        versions = {hit.document.info.id: hit.document.version for hit in hits}

        def withdrawn() -> list[str]:
            return [id for id, version in versions.items() if visible.get(id) != version]

        gone = (self._recorder or ReadRecorder()).read(WITHDRAWN, (digest(versions),), withdrawn)
        return [hit for hit in hits if hit.document.info.id not in gone]


@dataclass(frozen=True)
class _CacheEntry:
    tenant_index: TenantIndex
    documents: DocSource
    revisions: tuple[int, int]
    next_update_at: float

    def serves(self, revisions: tuple[int, int]) -> bool:
        may_lag = self.revisions[0] == revisions[0] and time.monotonic() < self.next_update_at
        return may_lag or self.revisions == revisions


class IndexCache:
    """Loads a tenant on first use. Past `max_bytes`, it evicts those unused for the longest."""

    def __init__(
        self,
        document_store: SearchableDocs,
        encoder: Encoder,
        *,
        may_lag: bool = True,
        max_bytes: int = sys.maxsize,
    ) -> None:
        self._may_lag = may_lag
        self._document_store, self._encoder = document_store, encoder
        self._entries: SizedCache[str, _CacheEntry] = SizedCache(max_bytes)
        self._locks = KeyedLocks()

    def current(self, tenant: str) -> TenantIndex:
        built = self._entries.get([tenant]).get(tenant)
        if built and built.serves(self._document_store.revisions(tenant)):
            return built.tenant_index
        with self._locks.of(tenant):
            # Another thread may have done the work meanwhile, and for a later revision.
            built = self._entries.get([tenant]).get(tenant)
            revisions = self._document_store.revisions(tenant)
            if not (built and built.serves(revisions)):
                built = self._update(tenant, revisions, built)
        return built.tenant_index

    def _update(
        self, tenant: str, revisions: tuple[int, int], before: _CacheEntry | None
    ) -> _CacheEntry:
        started = time.monotonic()
        if before and before.revisions[0] == revisions[0]:
            documents = before.documents
        else:
            documents = self._document_store.at(tenant, revisions[0])
        approvals = self._document_store.approvals(tenant, revisions[1])
        version = IndexVersion(
            docs=revisions[0], approvals=revisions[1], taught=fingerprint(approvals)
        )
        index = DocIndex(
            WithQuestions(documents, approvals),
            self._encoder,
            before.tenant_index.index if before else None,
        )
        built = _CacheEntry(
            TenantIndex(tenant, version, index, approvals, self._document_store),
            documents,
            revisions,
            started + (time.monotonic() - started) * _REBUILD_RATIO if self._may_lag else 0,
        )
        size = _BYTES_PER_TENANT + index.nbytes + _BYTES_PER_APPROVAL * len(approvals)
        self._entries.put(tenant, built, size)
        return built


def fingerprint(approvals: Sequence[Approval] | Sequence[ApprovalSnapshot]) -> str:
    return digest(sorted(each.action_id for each in approvals))[:12]
