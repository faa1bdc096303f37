"""A short text as the classifiers see it: its meaning, its wording and its sentence pattern."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from zlib import crc32

import numpy as np

from deskhand.domain.models import Vectors
from deskhand.inference.intent.tfidf import Indices, Lexicon, Terms, terms_of

PATTERN_SLOTS = 2**15

_COMMON_WORDS = 200
_SYMBOL = re.compile("[?\u2600-\u27bf\U0001f300-\U0001faff]")
_NUMBER = re.compile(r"\d+")
_TOKEN = re.compile(r"\w+|[?,]")
_MAX_COUNTED_LENGTH = 12


@dataclass(frozen=True)
class FeatureSpace:
    lexicon: Lexicon
    common: Terms
    """The hashes of the commonest words, which make the pattern."""

    @classmethod
    def learn(cls, texts: Sequence[str]) -> "FeatureSpace":
        counts = Counter(_hash(word) for text in texts for word in dict.fromkeys(_tokens(text)))
        common = np.array([word for word, _ in counts.most_common(_COMMON_WORDS)], np.uint32)
        return cls(Lexicon.learn([_terms(each) for each in texts]), common)

    def size(self, dimensions: int) -> int:
        return len(self.lexicon.terms) + PATTERN_SLOTS + dimensions

    def cells(self, text: str, vector: Vectors) -> tuple[Indices, Vectors]:
        """The positions and values of the features that are not zero."""
        positions, weights = self.lexicon.weigh(_terms(text))
        pattern = np.unique(_pattern(text, set(self.common.tolist()))) + len(self.lexicon.terms)
        meaning = np.arange(len(vector)) + len(self.lexicon.terms) + PATTERN_SLOTS
        shares = np.full(len(pattern), len(pattern) ** -0.5, np.float32)
        return np.concatenate([positions, pattern, meaning]), np.concatenate(
            [weights, shares, vector]
        )


def _terms(text: str) -> Terms:
    """The marks let a word pair say that a word opens or ends the text. Emoji become words."""
    named = _SYMBOL.sub(lambda found: f" _{ord(found[0]):x} ", _NUMBER.sub("0", text))
    return terms_of(f"_ {named} __")


def _pattern(text: str, common: Collection[int]) -> list[int]:
    """The text with its topic blanked out, so "don't cancel it" matches "don't ship it"."""
    tokens = _tokens(text)
    blanked = (each if _hash(each) in common else "*" for each in tokens)
    words = ["^", *(word for word, _ in groupby(blanked)), "$"]
    runs = [" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)]
    length = f"length {min(len(tokens), _MAX_COUNTED_LENGTH) // 2}"
    return [_hash(each) % PATTERN_SLOTS for each in (*runs, length)]


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_NUMBER.sub("0", re.sub("['’]", "", text.casefold())))


def _hash(text: str) -> int:
    return crc32(text.encode())
