"""A message as words and phrases, with the little English grammar that references depend on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from deskhand.context.search.terms import STOP_WORDS, stem_each
from deskhand.text.spans import Span

MAX_LENGTH = 4_000
"""What is meant is said early, and the rest of a very long message is a paste."""

DEFINITE = frozenset({"the", "my", "our", "that", "those", "these", "this"})
DETERMINERS = DEFINITE | {"a", "an", "some", "both", "your"}

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+(?:['’][a-z]{1,2})?|[,;:.!?()\n&+]| [-–—] ")
_FUNCTION_WORDS = STOP_WORDS | DETERMINERS | {"instead", "rather", "except", "without", "only"}
# What follows these is not wanted: "not the green one", "I'm keeping the mat", "too small".
_DENIAL = re.compile(
    r"\b(?:(?:not|instead of|rather than|except(?: for)?|apart from|other than|but not)"
    r"|keep(?:ing)?(?= (?:the|my|both|those)\b)"
    r")\b(?! (?:want|need|like|receiv|arriv|got|been|yet|sure|happy|work|us))"
    r"(?:(?!\b(?:but|so|and|because|please)\b)[^,;:.!?()\n])*"
    r"|\b(?:no|non|without|too)[ -](?:the |an? )?\w+"
    r"|(?<![^,;:.!?\n])[^,;:.!?\n]{1,80}\b(?:stays?|staying)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Word:
    at: int
    """Its position among the words. Punctuation counts."""
    span: Span
    written: str
    text: str
    """In lower case."""
    stem: str
    is_denied: bool

    @property
    def is_content(self) -> bool:
        is_code = self.written in ("S", "M", "US")
        plain = re.split("['’]", self.text)[0]
        return self.text[0].isalnum() and (is_code or plain not in _FUNCTION_WORDS)

    @property
    def is_number(self) -> bool:
        return self.text[0].isdecimal()


def words_of(text: str) -> list[Word]:
    """Digits and letters are separate words, so that "2L" and "2 L" read alike."""
    text = text[:MAX_LENGTH]
    denied = [each.span() for each in _DENIAL.finditer(text)]
    found = list(_TOKEN.finditer(text))
    lowered = [each[0].casefold() for each in found]
    return [
        Word(
            at,
            each.span(),
            each[0],
            low,
            stem,
            any(start <= each.start() < end for start, end in denied),
        )
        for at, (each, low, stem) in enumerate(zip(found, lowered, stem_each(lowered), strict=True))
    ]


def phrases(words: Sequence[Word]) -> Iterator[list[Word]]:
    """Runs of content words, which are mostly noun phrases without their articles."""
    for (is_content, _), run in groupby(words, lambda each: (each.is_content, each.is_denied)):
        if is_content:
            yield list(run)


def text_at(words: Sequence[Word], at: int) -> str:
    return words[at].text if 0 <= at < len(words) else ""


def has_any(words: Sequence[Word], *wanted: str) -> bool:
    return any(each.text in wanted and not each.is_denied for each in words)
