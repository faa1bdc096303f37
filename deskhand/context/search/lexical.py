"""BM25 whose statistics come from the permitted docs alone.

BM25 libraries bake each word's idf into the index. A forbidden doc would then move the scores
of permitted ones, so this keeps plain counts and weighs them when a query comes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]
_Postings = tuple[NDArray[np.int32], NDArray[np.uint8]]

_K1 = 1.2
_B = 0.75
# Imagined segments that hold no term. Otherwise every word of a lone doc would look common.
_UNSEEN = 10


@dataclass(frozen=True, slots=True)
class Counts:
    """How often each term occurs in one segment of text."""

    keys: NDArray[np.int64]
    times: NDArray[np.uint8]
    length: int

    @classmethod
    def of(cls, terms: Sequence[str]) -> "Counts":
        keys, times = np.unique(_keys(terms), return_counts=True)
        return cls(keys, times.clip(max=255).astype(np.uint8), len(terms))


@dataclass(frozen=True)
class Matches:
    scores: Scores
    """One a segment. A segment of usual length with each term once gets the sum of `idf`."""
    idf: dict[str, float]


class Bm25Index:
    def __init__(self, segments: Sequence[Counts]) -> None:
        keys = np.concatenate([np.zeros(0, np.int64), *(each.keys for each in segments)])
        times = np.concatenate([np.zeros(0, np.uint8), *(each.times for each in segments)])
        sizes = [len(each.keys) for each in segments]
        order = np.argsort(keys)
        self._segments = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]
        self._times = times[order]
        self._keys, starts = np.unique(keys[order], return_index=True)
        self._starts = np.append(starts, len(keys))
        self._lengths = np.array([each.length for each in segments], dtype=np.float64)

    def match(self, terms: Iterable[str], allowed: Flags) -> Matches:
        """`allowed` has one flag a segment. The others score 0 and count for nothing."""
        postings = {term: self._postings(term) for term in terms}
        total = int(np.count_nonzero(allowed))
        if total < len(allowed):
            postings = {term: _only(allowed, *each) for term, each in postings.items()}
        if not postings:
            return Matches(np.zeros(len(allowed)), {})
        # All terms at once, since every numpy call hands the interpreter to another thread.
        counts = np.array([len(segments) for segments, _ in postings.values()])
        segments = np.concatenate([each for each, _ in postings.values()], dtype=np.intp)
        times = np.concatenate([each for _, each in postings.values()], dtype=np.float64)
        idf = np.log((total + _UNSEEN) / (counts + 0.5))
        weights = np.repeat(idf * (_K1 + 1), counts)
        weights *= times
        times += self._damping(allowed, total).take(segments)
        weights /= times
        scores = np.bincount(segments, weights, len(allowed)).astype(np.float64, copy=False)
        return Matches(scores, dict(zip(postings, idf.tolist(), strict=True)))

    def count(self, terms: Iterable[str], allowed: Flags) -> list[int]:
        """For each term, how many allowed segments hold it."""
        postings = (self._postings(term)[0] for term in terms)
        return [int(np.count_nonzero(allowed[each])) if len(each) else 0 for each in postings]

    def _damping(self, allowed: Flags, total: int) -> Scores:
        usual_length: float = max(self._lengths.sum(where=allowed) / max(total, 1), 1.0)
        return _K1 * (1 + _B * (self._lengths / usual_length - 1))

    def _postings(self, term: str) -> _Postings:
        key = hash(term)
        at = int(self._keys.searchsorted(key))
        known = at < len(self._keys) and self._keys[at] == key
        found = slice(self._starts[at], self._starts[at + 1]) if known else slice(0)
        return self._segments[found], self._times[found]


def _only(allowed: Flags, segments: NDArray[np.int32], times: NDArray[np.uint8]) -> _Postings:
    kept = allowed.take(segments)
    return segments[kept], times[kept]


def _keys(terms: Sequence[str]) -> NDArray[np.int64]:
    """Hashes need no shared vocabulary, so counts carry over to a process's next index."""
    return np.fromiter(map(hash, terms), dtype=np.int64, count=len(terms))
