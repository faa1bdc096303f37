"""What a text is matched by, letter for letter: word stems and exact identifiers."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import Stemmer

# Chinese and Japanese put no space between words, so each character counts as one.
_CJK = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+")
_COMPOUND = re.compile(r"[a-z0-9]+(?:[-._][a-z0-9]+)*")
_DIGIT_OR_UNDERSCORE = re.compile(r"[\d_]")
# In a few docs, idf alone cannot tell these from words that matter.
_FUNCTION_WORDS = """
    a about after again all also am an and any are as at be because been before being but by can
    cannot cant could d dear did didn do does doesn doing don dont for from had has have having he
    hello her here hey hi him his how i if im in into is isn it its ive just ll m me my no not of
    on or our please re regards s she should so some t than thank thanks that the their them then
    there these they this those to too us ve very was we were what when where which while who why
    will with would you your
"""
# Each step of a search asks for the question's terms again.
_CACHE_SIZE = 32
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


@lru_cache(maxsize=_CACHE_SIZE)
def stems(text: str) -> tuple[str, ...]:
    return tuple(stem_each([w for w in _WORD.findall(_folded(text)) if w not in STOP_WORDS]))


def stem_each(words: Sequence[str]) -> list[str]:
    # A stemmer must not be shared between threads, and one with no cache is cheap to make.
    return list(Stemmer.Stemmer("english", 0).stemWords(words))


@lru_cache(maxsize=_CACHE_SIZE)
def identifiers(text: str) -> tuple[str, ...]:
    """Codes, versions and SKUs, spelled so that "E-4821" and "e4821" are the same."""
    compounds = _COMPOUND.findall(_folded(text))
    return tuple(
        "#" + each.replace("-", "").replace("_", "")
        for each in compounds
        if not each.isalpha() and not each.isdigit() and _DIGIT_OR_UNDERSCORE.search(each)
    )


def terms(text: str) -> list[str]:
    return [*stems(text), *identifiers(text)]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2010", "-")
