"""Takes out a sentence that only sends the reader to a link, where that link cannot be given.

A reply that loses an exception or a step is wrong, while one that keeps a pointer is only clumsy.
So a sentence goes only if all of it has the form of a pointer.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from deskhand.text.sentences import sentence_ends
from deskhand.text.spans import Span

_LINK, _HERE = "\ue000", "\ue001"
"""These stand for a link that has a name, and for one that is labelled "here"."""
_LINKS = f"[{_LINK}{_HERE}](?:(?:,|,? and|,? or) [{_LINK}{_HERE}])*+"
_READING = r"(?:steps|instructions|details|information|guide|article|section|page|docs)"
_PURPOSE = r"(?:to|for)(?: [a-z'’-]++){1,6}+"
_POINTER = re.compile(
    rf"\(?(?:a: )?(?:{_PURPOSE}, )?(?:please |also )?(?:"
    rf"(?:see|read|follow|refer to|consult|check out)(?: also)?:? (?:(?:the|our|this|these) )?"
    rf"(?:{_READING} (?:(?:on|in|at|about) (?:the |our )?)?)?"
    rf"|(?:you can (?:also )?)?(?:learn|read|find out|find) (?:more|(?:more|the) {_READING}) "
    rf"(?:about (?:it |this )?)?(?:(?:on|in|at) )?(?:the |our )?"
    rf"|click (?={_HERE})"
    rf"){_LINKS}(?: {_READING})?(?: {_PURPOSE})?[.)]*+",
    re.IGNORECASE,
)
_WARNING = re.compile(r"\b(?:not?|never|avoid|prevent|must|only|warning)\b|n['’]t\b", re.IGNORECASE)
_NEW_CLAUSE = re.compile(
    rf"\b(?:if|unless|except|when|while|once|until|before|after|first|because|that|which|then|but"
    rf"|(?:and|or)(?! [{_LINK}{_HERE}]))\b",
    re.IGNORECASE,
)


def without_dead_ends(text: str, links: Sequence[Span], marker: str) -> str:
    """`links` are the labels of the dead links, `marker` the paragraph's bullet or number."""
    if re.search(r"\d", marker):
        return text
    if not marker and len(links) == 1 and not re.search(r"\w", _outline(text, links)):
        return text if _WARNING.search(text) else ""
    kept = []
    for start, end in pairwise(sorted({0, *sentence_ends(text), len(text)})):
        own = links[bisect_left(links, (start, 0)) : bisect_left(links, (end, 0))]
        within = [(first - start, last - start) for first, last in own]
        if not _is_pointer(text[start:end], within):
            kept.append(text[start:end])
    return "".join(kept)


def _is_pointer(sentence: str, links: Sequence[Span]) -> bool:
    if not links or links[-1][1] > len(sentence) or _WARNING.search(sentence):
        return False
    outline = _outline(sentence, links)
    return bool(_POINTER.fullmatch(outline)) and not _NEW_CLAUSE.search(outline)


def _outline(text: str, links: Sequence[Span]) -> str:
    """The text on one line, with a mark in place of each label."""
    pieces, position = [], 0
    for start, end in links:
        pieces += [text[position:start], _HERE if text[start:end].lower() == "here" else _LINK]
        position = end
    return " ".join("".join([*pieces, text[position:]]).split())
