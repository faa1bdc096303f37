"""One revision of a tenant's docs, read from Postgres as searches need them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deskhand.context.search.entries import ENTRY_FORMAT, IndexEntry, entry_for, unpacked
from deskhand.context.search.sources import DocSource
from deskhand.domain.documents import DocumentInfo, IndexedDocument, Passage, View
from deskhand.domain.models import Vectors
from deskhand.domain.util.batching import batched
from deskhand.domain.util.sized_cache import SizedCache
from deskhand.store.database import AccessScope, Database, Rows
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "stored_docs")
_DOCS_PER_QUERY = 500
# What Python spends on the objects around the text.
_BYTES_PER_DOC, _BYTES_PER_TEXT, _BYTES_PER_UNPARSED_DOC = 2_500, 350, 500


class _UnparsedDoc(NamedTuple):
    """A search scores the vectors of about a hundred docs, and needs the text of only its hits."""

    version: str
    info: str
    passages: str
    views: str
    vectors: bytes
    added_in: int

    @property
    def size(self) -> int:
        return _BYTES_PER_UNPARSED_DOC + sum(each.__sizeof__() for each in self)

    def parse(self) -> IndexedDocument:
        info, passages, views = map(json.loads, (self.info, self.passages, self.views))
        return indexed_from(self.version, info, passages, views, self.vectors, self.added_in)


DocCache = SizedCache[tuple[str, int], IndexedDocument | _UnparsedDoc]
"""By tenant and row. A row's passages and vectors never change."""


class StoredDocs(DocSource, Repository):
    def __init__(
        self, database: Database, cache: DocCache, tenant: str, revision: int, method: str
    ) -> None:
        super().__init__(database)
        self._cache, self._tenant = cache, tenant
        wanted = {"tenant": tenant, "revision": revision, "method": method}
        self._rows: dict[str, int] = dict(sorted(self._query(tenant, _SQL["listing"], wanted)))
        self.stamps = self._rows
        # The text of an erased doc must not wait in memory for its turn to be evicted.
        current = set(self._rows.values())
        cache.discard(lambda key: key[0] == tenant and key[1] not in current)

    def documents(self, ids: Sequence[str]) -> dict[str, IndexedDocument]:
        return {id: self._parsed(id, each) for id, each in self._cached_or_read(ids).items()}

    def vectors(self, ids: Sequence[str], dimensions: int) -> dict[str, Vectors]:
        return {
            id: each.vectors
            if isinstance(each, IndexedDocument)
            else vectors_from(each.vectors, dimensions=dimensions)
            for id, each in self._cached_or_read(ids).items()
        }

    def entries(self, ids: Sequence[str]) -> list[IndexEntry]:
        entries, outdated = [], []
        for id, added_in, audience, supersedes, format, parts in self._read("entries", ids):
            if format == ENTRY_FORMAT:
                audience, supersedes = tuple(audience), tuple(supersedes or ())
                entries.append(IndexEntry(id, added_in, audience, supersedes, *unpacked(parts)))
            else:
                outdated.append(id)
        return entries + [entry_for(each) for each in self.documents(outdated).values()]

    def _cached_or_read(self, ids: Sequence[str]) -> dict[str, IndexedDocument | _UnparsedDoc]:
        keys = {id: (self._tenant, self._rows[id]) for id in ids}
        found = self._cache.get(keys.values())
        for part in batched([id for id, key in keys.items() if key not in found], _DOCS_PER_QUERY):
            for row, *values in self._read("documents", part):
                unparsed = found[self._tenant, row] = _UnparsedDoc(*values)
                self._cache.put((self._tenant, row), unparsed, unparsed.size)
        return {id: found[key] for id, key in keys.items() if key in found}

    def _parsed(self, id: str, cached: IndexedDocument | _UnparsedDoc) -> IndexedDocument:
        if isinstance(cached, IndexedDocument):
            return cached
        document = cached.parse()
        self._cache.put((self._tenant, self._rows[id]), document, _size_of(document))
        return document

    def _read(self, query: str, ids: Sequence[str]) -> Rows:
        if not ids:
            return []
        statement = _SQL[query], [[self._rows[id] for id in ids], self._tenant]
        scope = AccessScope("tenant", self._tenant)
        return self._database.run_pipelined(scope, statement, binary=True)[0]


def _size_of(document: IndexedDocument) -> int:
    texts = [*(each.text for each in document.passages), *(each.text for each in document.views)]
    strings = sum(each.__sizeof__() + _BYTES_PER_TEXT for each in texts)
    return _BYTES_PER_DOC + strings + document.vectors.nbytes


def indexed_from(
    version: str, info: Any, passages: Any, views: Any, vectors: bytes, added_in: int
) -> IndexedDocument:
    return IndexedDocument(
        DocumentInfo.model_validate(info),
        version,
        tuple(Passage(p["text"], tuple(p["headings"]), tuple(p["links"])) for p in passages),
        tuple(View(**view) for view in views),
        vectors_from(vectors, len(views)),
        added_in,
    )


def vectors_from(data: bytes, rows: int = -1, dimensions: int = -1) -> Vectors:
    """Either of the two sizes follows from the other."""
    return np.frombuffer(data, dtype="<f4").reshape(rows, dimensions)
