"""The part of an index that stays in memory: term counts and sign bits, but no text or vector.

It is made of shards that never change. A changed doc goes into a new shard, and its old entry is
masked. Small shards are merged, and one that is mostly masked is written again.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deskhand.context.search.dense import SignIndex
from deskhand.context.search.entries import IndexEntry
from deskhand.context.search.layouts import Layout
from deskhand.context.search.lexical import Bm25Index, Flags, Postings
from deskhand.context.search.sources import DocSource
from deskhand.domain.models import Vectors
from deskhand.domain.util.batching import batched

# About 3,000 short articles. It bounds the time and memory that writing one shard takes.
_FULL_SHARD_POSTINGS = 1_000_000
_DOCS_PER_READ = 500
# A doc's id, stamp and listing, and its places in the arrays and mappings over all docs.
_BYTES_PER_DOC = 630


class Shard:
    def __init__(self, entries: Sequence[IndexEntry], *, is_full: bool) -> None:
        self.size, self.is_full = len(entries), is_full
        self.passages = Postings([each.passages for each in entries])
        self.segments = Postings([each.segments for each in entries])
        self.names = Postings([each.names for each in entries])
        self.signs = SignIndex([each.signs for each in entries])

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.passages, self.segments, self.names, self.signs))


@dataclass(frozen=True, slots=True)
class ListedDoc:
    id: str
    added_in: int
    audience: tuple[str, ...]
    supersedes: tuple[str, ...]
    layout: Layout
    stamp: Hashable
    shard: Shard | None
    """None for a doc with no text."""
    row: int


class Shards:
    """A doc's position is its place in the source's order, and its slot its place in the shards.

    Results go by position, so they do not depend on the order in which the docs arrived.
    """

    def __init__(self, source: DocSource, previous: "Shards | None") -> None:
        docs = _still_current(previous.docs, source) if previous else {}
        wanted = [id for id in source.stamps if id not in docs]
        rewritten = _to_rewrite(Counter(e.shard for e in docs.values() if e.shard), len(wanted))
        wanted += [docs.pop(id).id for id, each in list(docs.items()) if each.shard in rewritten]
        docs |= {each.id: each for each in _write_shards(source, wanted)}
        self.docs: list[ListedDoc] = [docs[id] for id in source.stamps if id in docs]

        self._shards = list(dict.fromkeys(each.shard for each in self.docs if each.shard))
        *starts, self._slot_count = np.cumsum([0, *(each.size for each in self._shards)]).tolist()
        first_slots = dict(zip(self._shards, starts, strict=True))
        self.searchable: Flags = np.array([bool(e.shard) for e in self.docs], dtype=np.bool_)
        # A doc with no text is never permitted, so it does not matter whose slot it is given.
        self.slots = np.array(
            [first_slots[e.shard] + e.row if e.shard else 0 for e in self.docs], dtype=np.intp
        )
        self.passages = Bm25Index([each.passages for each in self._shards])
        self.segments = Bm25Index([each.segments for each in self._shards])
        self.names = Bm25Index([each.names for each in self._shards])

    @property
    def nbytes(self) -> int:
        layouts = sum(len(part) for each in self.docs for part in each.layout)
        return sum(each.nbytes for each in self._shards) + layouts + _BYTES_PER_DOC * len(self.docs)

    def segment_flags(self, index: Bm25Index, permitted: Flags) -> Flags:
        """For each of that index's segments, whether its doc is current and permitted."""
        by_slot = np.zeros(self._slot_count, dtype=np.bool_)
        by_slot[self.slots[permitted]] = True
        return by_slot.repeat(index.segment_counts)

    def agreement(self, vector: Vectors) -> NDArray[np.uint16]:
        return np.concatenate([each.signs.agreement(vector) for each in self._shards])[self.slots]


def _still_current(docs: Sequence[ListedDoc], source: DocSource) -> dict[str, ListedDoc]:
    return {each.id: each for each in docs if source.stamps.get(each.id) == each.stamp}


def _to_rewrite(current: Counter[Shard], new: int) -> set[Shard]:
    """A shard takes in only those of up to twice its size, so each doc is rewritten few times."""
    chosen = {shard for shard, count in current.items() if 2 * count <= shard.size}
    pending = new + sum(current[each] for each in chosen)
    for shard, count in reversed(current.most_common()):
        if shard not in chosen and not shard.is_full and count <= 2 * pending:
            chosen.add(shard)
            pending += count
    return chosen


def _write_shards(source: DocSource, ids: Sequence[str]) -> Iterator[ListedDoc]:
    audiences: dict[tuple[str, ...], tuple[str, ...]] = {}

    def listed(entry: IndexEntry, shard: Shard | None, row: int) -> ListedDoc:
        audience = audiences.setdefault(entry.audience, entry.audience)
        stamp = source.stamps[entry.id]
        return ListedDoc(
            entry.id, entry.added_in, audience, entry.supersedes, entry.layout, stamp, shard, row
        )

    def in_new_shard(entries: Sequence[IndexEntry], *, is_full: bool) -> list[ListedDoc]:
        shard = Shard(entries, is_full=is_full)
        return [listed(each, shard, row) for row, each in enumerate(entries)]

    pending: list[IndexEntry] = []
    postings = 0
    for entry in (each for part in batched(ids, _DOCS_PER_READ) for each in source.entries(part)):
        if not entry.is_searchable:
            yield listed(entry, None, 0)
            continue
        pending.append(entry)
        postings += len(entry.passages.times) + len(entry.segments.times)
        if postings >= _FULL_SHARD_POSTINGS:
            yield from in_new_shard(pending, is_full=True)
            pending, postings = [], 0
    if pending:
        yield from in_new_shard(pending, is_full=False)
