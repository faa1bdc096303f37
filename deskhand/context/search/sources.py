"""Where an index reads one revision of a tenant's docs from."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from deskhand.context.search.entries import IndexEntry, entry_for
from deskhand.domain.documents import IndexedDocument, View
from deskhand.domain.models import Vectors
from deskhand.domain.ports import Approval, DocumentRepository


class DocSource(ABC):
    """A doc that has been erased since is left out of whatever is read."""

    stamps: Mapping[str, Hashable]
    """For each doc's id, in order, a value that changes whenever the doc does."""

    @abstractmethod
    def documents(self, ids: Sequence[str]) -> dict[str, IndexedDocument]: ...

    def vectors(self, ids: Sequence[str], dimensions: int) -> dict[str, Vectors]:
        """A row for each of a doc's views. A source may get these without parsing the docs."""
        return {id: each.vectors for id, each in self.documents(ids).items()}

    def entries(self, ids: Sequence[str]) -> list[IndexEntry]:
        return [entry_for(each) for each in self.documents(ids).values()]


class SearchableDocs(DocumentRepository, Protocol):
    def at(self, tenant: str, revision: int) -> DocSource: ...


class DocsInMemory(DocSource):
    def __init__(self, documents: Sequence[IndexedDocument]) -> None:
        self._documents = {each.info.id: each for each in documents}
        # An index keeps its source alive, so the next one's docs cannot reuse these addresses.
        self.stamps = {name: id(each) for name, each in self._documents.items()}

    def documents(self, ids: Sequence[str]) -> dict[str, IndexedDocument]:
        return {id: self._documents[id] for id in ids}


class WithQuestions(DocSource):
    """Adds the questions that each doc is known to answer. They rank it, and are never quoted."""

    def __init__(self, source: DocSource, approvals: Sequence[Approval]) -> None:
        self._source = source
        self._approvals: dict[str, list[Approval]] = defaultdict(list)
        for approval in approvals:
            if approval.doc_id in source.stamps:
                self._approvals[approval.doc_id].append(approval)
        self.stamps = dict(source.stamps) | {
            id: (source.stamps[id], *(each.action_id for each in own))
            for id, own in self._approvals.items()
        }

    def documents(self, ids: Sequence[str]) -> dict[str, IndexedDocument]:
        found = self._source.documents(ids)
        return {id: _extended(each, self._approvals.get(id, ())) for id, each in found.items()}

    def vectors(self, ids: Sequence[str], dimensions: int) -> dict[str, Vectors]:
        return {
            **self._source.vectors([id for id in ids if id not in self._approvals], dimensions),
            **super().vectors([id for id in ids if id in self._approvals], dimensions),
        }

    def entries(self, ids: Sequence[str]) -> list[IndexEntry]:
        return [
            *self._source.entries([id for id in ids if id not in self._approvals]),
            *super().entries([id for id in ids if id in self._approvals]),
        ]


def _extended(document: IndexedDocument, approvals: Sequence[Approval]) -> IndexedDocument:
    usable = [
        each
        for each in approvals
        if each.doc_version == document.version and each.passage < len(document.passages)
    ]
    if not usable:
        return document
    return replace(
        document,
        views=(*document.views, *(View("approved", a.question, a.passage) for a in usable)),
        vectors=np.vstack([document.vectors, *(a.vector for a in usable)]),
    )
