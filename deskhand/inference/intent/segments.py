"""Cuts a ticket into the parts that might each be a request."""

import re

from deskhand.inference.intent.tfidf import MAX_CHARACTERS, words
from deskhand.text.sentences import sentence_spans_within

_MAX_LENGTH = 400
_MIN_WORDS = 3
# Thai, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{5}")
_PARAGRAPH_OR_ITEM = re.compile(r"\n\s*\n|\n(?= {0,8}(?:[-*•]|\d\d?[.)]) )")
_PIECE = re.compile(rf"\S.{{0,{_MAX_LENGTH}}}(?!\S)|\S{{1,{_MAX_LENGTH}}}", re.DOTALL)


def segments(text: str) -> list[str]:
    """Sentences and list items, in order, without repeats. Long ones are cut between words."""
    parts = (
        block[start:end]
        for block in _PARAGRAPH_OR_ITEM.split(text[:MAX_CHARACTERS])
        for start, end in sentence_spans_within(block, (0, len(block)))
    )
    return list(dict.fromkeys(piece.strip() for part in parts for piece in _PIECE.findall(part)))


def is_long_enough(part: str) -> bool:
    """Whether it could be a request by itself."""
    return len(words(part)) >= _MIN_WORDS or bool(_UNSPACED.search(part))
