"""BM25 whose statistics come from the permitted docs alone.

BM25 libraries bake each word's idf into the index. A forbidden doc would then move the scores
of permitted ones, so this keeps plain counts and weighs them when a query comes.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]
Keys = NDArray[np.int64]

_K1 = 1.2
_B = 0.75
# Imagined segments that hold no term. Otherwise every word of a lone doc would look common.
_UNSEEN = 10
_MAX_TIMES = 255


class Counts(NamedTuple):
    """How often each term occurs in each of a doc's segments of text, packed as it is stored."""

    sizes: bytes
    """For each segment, its number of distinct terms and its length, as 32-bit integers."""
    keys: bytes
    times: bytes

    @classmethod
    def of(cls, segments: Sequence[Sequence[str]]) -> "Counts":
        counted = [Counter(terms) for terms in segments]
        return cls(
            np.array([(len(each), each.total()) for each in counted], dtype="<i4").tobytes(),
            keys_of(term for each in counted for term in each).tobytes(),
            bytes(min(times, _MAX_TIMES) for each in counted for times in each.values()),
        )


@dataclass(frozen=True)
class Matches:
    scores: Scores
    """One a segment. A segment of usual length with each term once gets the sum of `idf`."""
    idf: dict[str, float]


class Found(NamedTuple):
    counts: NDArray[np.intp]
    """For each term, how many of the values below are its own."""
    allowed_counts: NDArray[np.intp]
    """How many of those are allowed. The others stay, since taking them out is slow."""
    segments: NDArray[np.unsignedinteger]
    times: NDArray[np.uint8]


class Postings:
    """An inverted index of some docs' segments."""

    def __init__(self, documents: Sequence[Counts]) -> None:
        self.segment_counts = np.array([len(each.sizes) // 8 for each in documents], dtype=np.intp)
        joined = Counts(*map(b"".join, zip(*documents, strict=True)))
        sizes, lengths = np.frombuffer(joined.sizes, dtype="<i4").reshape(-1, 2).T
        self.lengths: Scores = lengths.astype(np.float64)
        keys = np.frombuffer(joined.keys, dtype="<i8")
        order = np.argsort(keys)
        keys, numbers = keys[order], np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes)))
        self._segments = np.repeat(numbers, sizes)[order]
        self._times = np.frombuffer(joined.times, dtype=np.uint8)[order]
        starts = np.flatnonzero(np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]]))
        self._keys, self._starts = keys[starts], np.append(starts, len(keys)).astype(np.uint32)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in vars(self).values())

    def find(self, keys: Keys, allowed: Flags) -> Found:
        """All terms at once, since every numpy call hands the interpreter to another thread."""
        starts = self._starts[self._keys.searchsorted(keys, "left")]
        ends = self._starts[self._keys.searchsorted(keys, "right")]
        counts = (ends - starts).astype(np.intp)
        held = counts > 0
        runs = [slice(0), *map(slice, starts[held].tolist(), ends[held].tolist())]
        segments = np.concatenate([self._segments[run] for run in runs])
        times = np.concatenate([self._times[run] for run in runs])
        hidden = np.flatnonzero((~allowed).take(segments))
        limits = counts.cumsum()
        hidden_counts = hidden.searchsorted(limits) - hidden.searchsorted(limits - counts)
        return Found(counts, counts - hidden_counts, segments, times)


class Bm25Index:
    """Its segments are those of the parts, in order. No score depends on how they are divided."""

    def __init__(self, parts: Sequence[Postings]) -> None:
        self._parts = parts
        ends = np.cumsum([0, *(len(each.lengths) for each in parts)]).tolist()
        self._ranges = [slice(*each) for each in pairwise(ends)]
        self._lengths: Scores = np.concatenate([np.zeros(0), *(each.lengths for each in parts)])
        self.segment_counts = np.concatenate(
            [np.zeros(0, np.intp), *(each.segment_counts for each in parts)]
        )
        """For each doc, how many segments it has."""

    def match(self, terms: Iterable[str], allowed: Flags) -> Matches:
        """`allowed` has one flag a segment. The others score 0 and count for nothing."""
        distinct, scores = list(dict.fromkeys(terms)), np.zeros(len(allowed))
        if not distinct:
            return Matches(scores, {})
        found, total = self._find(distinct, allowed), int(np.count_nonzero(allowed))
        idf = np.log((total + _UNSEEN) / (_summed(found, len(distinct)) + 0.5))
        damping = self._damping(allowed, total)
        for own, (counts, _, narrow, times) in zip(self._ranges, found, strict=True):
            # Widened for one part at a time, since a long query has millions of postings.
            segments = narrow.astype(np.intp)
            weights = np.repeat(idf * (_K1 + 1), counts)
            weights *= times
            weights /= times + damping[own].take(segments)
            scores[own] = np.bincount(segments, weights, own.stop - own.start)
        scores[~allowed] = 0
        return Matches(scores, dict(zip(distinct, idf.tolist(), strict=True)))

    def count(self, terms: Sequence[str], allowed: Flags) -> list[int]:
        """For each term, how many allowed segments hold it."""
        return list(_summed(self._find(terms, allowed), len(terms)).tolist())

    def holding(self, term: str, allowed: Flags) -> Flags:
        """For each segment, whether it is allowed and holds the term."""
        holds = np.zeros(len(allowed), dtype=np.bool_)
        for own, found in zip(self._ranges, self._find([term], allowed), strict=True):
            holds[own][found.segments] = True
        return holds & allowed

    def _find(self, terms: Sequence[str], allowed: Flags) -> list[Found]:
        keys, parts = keys_of(terms), zip(self._parts, self._ranges, strict=True)
        return [part.find(keys, allowed[own]) for part, own in parts]

    def _damping(self, allowed: Flags, total: int) -> Scores:
        usual_length: float = max(self._lengths.sum(where=allowed) / max(total, 1), 1.0)
        return _K1 * (1 + _B * (self._lengths / usual_length - 1))


def _summed(found: Sequence[Found], terms: int) -> NDArray[np.intp]:
    return sum((each.allowed_counts for each in found), np.zeros(terms, dtype=np.intp))


def keys_of(terms: Iterable[str]) -> Keys:
    """Hashes need no shared vocabulary, so each doc is counted once, when it is stored."""
    encoded = (term.encode(errors="surrogatepass") for term in terms)
    hashes = b"".join([blake2b(each, digest_size=8).digest() for each in encoded])
    return np.frombuffer(hashes, dtype="<i8")
