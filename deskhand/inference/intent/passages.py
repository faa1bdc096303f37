"""Cuts a ticket into the parts that might each be a request."""

import re

from deskhand.inference.intent.lexicon import MAX_CHARACTERS

_LONGEST = 400
_SENTENCE_END = re.compile(
    r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n\s*\n|\n(?= {0,8}(?:[-*•]|\d\d?[.)]) )"
)
_PIECE = re.compile(rf"\S.{{0,{_LONGEST}}}(?!\S)|\S{{1,{_LONGEST}}}", re.DOTALL)


def sentences(text: str) -> list[str]:
    """Sentences and list items, in order, without repeats. Endless ones are cut between words."""
    parts = _SENTENCE_END.split(text[:MAX_CHARACTERS])
    return list(dict.fromkeys(piece.strip() for part in parts for piece in _PIECE.findall(part)))
