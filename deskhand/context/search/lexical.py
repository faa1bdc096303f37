"""BM25 whose statistics come from the permitted docs alone.

BM25 libraries bake each word's rarity into the index. A forbidden doc would then move the scores
of permitted ones, so this keeps plain counts and weighs them when a query comes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]
_Postings = tuple[NDArray[np.int32], NDArray[np.uint8]]

_SATURATION = 1.2
_LENGTH_PENALTY = 0.75
# Imagined stretches that hold no term. Otherwise every word of a lone doc would look common.
_UNSEEN = 10


@dataclass(frozen=True, slots=True)
class Counts:
    """How often each term occurs in one stretch of text."""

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
    """One a stretch. A stretch of usual length with each term once gets the sum of `rarity`."""
    rarity: dict[str, float]


class WordIndex:
    def __init__(self, stretches: Sequence[Counts]) -> None:
        keys = np.concatenate([np.zeros(0, np.int64), *(each.keys for each in stretches)])
        times = np.concatenate([np.zeros(0, np.uint8), *(each.times for each in stretches)])
        sizes = [len(each.keys) for each in stretches]
        order = np.argsort(keys)
        self._stretches = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]
        self._times = times[order]
        self._keys, starts = np.unique(keys[order], return_index=True)
        self._starts = np.append(starts, len(keys))
        self._lengths = np.array([each.length for each in stretches], dtype=np.float64)

    def match(self, terms: Iterable[str], allowed: Flags) -> Matches:
        """`allowed` has one flag a stretch. The others score 0 and count for nothing."""
        postings = {term: self._postings(term) for term in terms}
        total = int(np.count_nonzero(allowed))
        if total < len(allowed):
            postings = {term: _only(allowed, *each) for term, each in postings.items()}
        if not postings:
            return Matches(np.zeros(len(allowed)), {})
        # All terms at once, since every numpy call hands the interpreter to another thread.
        counts = np.array([len(stretches) for stretches, _ in postings.values()])
        stretches = np.concatenate([each for each, _ in postings.values()], dtype=np.intp)
        times = np.concatenate([each for _, each in postings.values()], dtype=np.float64)
        rarity = np.log((total + _UNSEEN) / (counts + 0.5))
        weights = np.repeat(rarity * (_SATURATION + 1), counts)
        weights *= times
        times += self._damping(allowed, total).take(stretches)
        weights /= times
        scores = np.bincount(stretches, weights, len(allowed)).astype(np.float64, copy=False)
        return Matches(scores, dict(zip(postings, rarity.tolist(), strict=True)))

    def _damping(self, allowed: Flags, total: int) -> Scores:
        usual_length: float = max(self._lengths.sum(where=allowed) / max(total, 1), 1.0)
        return _SATURATION * (1 + _LENGTH_PENALTY * (self._lengths / usual_length - 1))

    def _postings(self, term: str) -> _Postings:
        key = hash(term)
        at = int(self._keys.searchsorted(key))
        known = at < len(self._keys) and self._keys[at] == key
        found = slice(self._starts[at], self._starts[at + 1]) if known else slice(0)
        return self._stretches[found], self._times[found]


def _only(allowed: Flags, stretches: NDArray[np.int32], times: NDArray[np.uint8]) -> _Postings:
    kept = allowed.take(stretches)
    return stretches[kept], times[kept]


def _keys(terms: Sequence[str]) -> NDArray[np.int64]:
    """Hashes need no shared vocabulary, so counts carry over to a process's next index."""
    return np.fromiter(map(hash, terms), dtype=np.int64, count=len(terms))
