"""TF-IDF over words, word pairs and character n-grams, in numpy so that serving needs no more."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors

MAX_CHARACTERS = 100_000
# Bounds the model's size, which is this many weights for each intent.
_MAX_TERMS = 80_000
_NGRAM_LENGTHS = (3, 4, 5)
_WORD = re.compile(r"\w{1,30}")

Terms = NDArray[np.uint32]
"""Hashed terms, so a stored model holds no customer's words. N-grams have odd hashes."""
Indices = NDArray[np.intp]


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold())


def terms_of(text: str) -> Terms:
    tokens = words(text)
    pairs = [_hash(f"{first} {second}") & ~1 for first, second in pairwise(tokens)]
    return np.concatenate([np.array(pairs, dtype=np.uint32), *map(_word_terms, tokens)])


@lru_cache(maxsize=8192)
def _word_terms(word: str) -> Terms:
    padded = f" {word} "
    runs = (padded[at : at + n] for n in _NGRAM_LENGTHS for at in range(len(padded) - n + 1))
    return np.array([_hash(word) & ~1, *(_hash(run) | 1 for run in runs)], dtype=np.uint32)


def _hash(term: str) -> int:
    return crc32(term.encode())


@dataclass(frozen=True)
class Lexicon:
    terms: Terms
    """Sorted, and never empty."""
    rarity: Vectors

    @classmethod
    def learn(cls, texts: Sequence[Terms]) -> "Lexicon":
        seen = np.concatenate([np.zeros(1, np.uint32), *(np.unique(each) for each in texts)])
        terms, counts = np.unique(seen, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MAX_TERMS])
        rarity = np.log((1 + len(texts)) / (1 + counts[kept])) + 1
        return cls(terms[kept], rarity.astype(np.float32))

    def weigh(self, text: Terms) -> tuple[Indices, Vectors]:
        """The known terms' positions and weights.

        Unknown terms count towards the length, so one familiar word in a foreign text is weak.
        """
        terms, counts = np.unique(text, return_counts=True)
        positions = np.minimum(np.searchsorted(self.terms, terms), len(self.terms) - 1)
        known = self.terms[positions] == terms
        weights = (1 + np.log(counts)) * np.where(known, self.rarity[positions], self._rarest)
        kind = terms & 1
        weights /= np.sqrt(2 * np.bincount(kind, weights**2, minlength=2))[kind]
        return positions[known], weights[known].astype(np.float32)

    @cached_property
    def _rarest(self) -> np.float32:
        return np.float32(self.rarity.max())
