"""Recognises passages of the docs in what a person wrote."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from deskhand.context.search.terms import stems
from deskhand.domain.evidence import Evidence
from deskhand.domain.payloads import Context
from deskhand.text.markup.markdown import readable

# Fewer pairs of words than this turn up in a reply by chance.
_MIN_PAIRS = 3


@dataclass(frozen=True)
class SentText:
    """Compares by pairs of neighbouring words, so that rewrapping and small edits do not matter."""

    pairs: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(_pairs(text))

    def holds(self, passage: str) -> bool:
        """Whether it holds most of the passage."""
        wanted = _pairs(passage)
        return len(wanted) >= _MIN_PAIRS and 2 * len(wanted & self.pairs) > len(wanted)

    def suggestions(self, context: Context) -> list[Evidence]:
        return [each for each in context.suggestions if self.holds(each.text)]


def unsent_suggestions(context: Context, draft: str) -> list[Evidence]:
    """The suggestions that add something to this draft."""
    held = SentText.of(draft).suggestions(context)
    return [each for each in context.suggestions if each not in held and each.text not in draft]


def words_of(text: str) -> tuple[str, ...]:
    return stems(readable(text))


def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(words_of(text)))
