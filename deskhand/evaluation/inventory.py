"""All of a tenant's docs and intents, regardless of permissions, to check labels against."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from deskhand.context.search.index import DocIndex
from deskhand.context.search.query import Query
from deskhand.domain.documents import DocumentInfo, IndexedDocument
from deskhand.evaluation.references import is_source_of, normalized_label

_NEAREST = 5


class Inventory:
    def __init__(self, index: Callable[[], DocIndex], intents: Iterable[str]) -> None:
        """`index` is called only on first use, because building it is slow."""
        self._fetch_index, self._intents = index, set(map(normalized_label, intents))

    @cached_property
    def docs(self) -> dict[str, DocumentInfo]:
        return {each.info.id: each.info for each in self._index.documents}

    @cached_property
    def _index(self) -> DocIndex:
        return self._fetch_index()

    def knows(self, intent: str) -> bool:
        return normalized_label(intent) in self._intents

    def ids_of(self, names: Iterable[str]) -> tuple[str, ...]:
        """People name a doc by its address or title as often as by its id."""
        ids = (name if name in self.docs else self._ids.get(_key(name)) or name for name in names)
        return tuple(dict.fromkeys(ids))

    def sources_of(self, reference: str) -> tuple[str, ...]:
        """The docs that say what a reference answer does, for when none is labelled."""
        everything = np.ones(len(self._index.docs), dtype=np.bool_)
        return tuple(
            hit.document.info.id
            for hit in self._index.search(Query(reference), everything, _NEAREST)
            if is_source_of(reference, _text_of(hit.document))
        )

    @cached_property
    def _ids(self) -> dict[str, str | None]:
        """None for a name that several docs share."""
        ids: dict[str, str | None] = {}
        for info in self.docs.values():
            for key in {_key(name) for name in (info.id, info.url, info.title) if name}:
                ids[key] = None if key in ids else info.id
        return ids


def _text_of(document: IndexedDocument) -> str:
    return " ".join([document.info.title, *(each.text for each in document.passages)])


def _key(name: str) -> str:
    return normalized_label(name).rstrip("/")
