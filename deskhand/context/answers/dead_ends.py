"""Takes out the words that only send the reader to a link, where that link cannot be given."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from deskhand.text.sentences import sentence_ends
from deskhand.text.spans import Span

# A link that names a thing ("We take [PayPal]") reads well as plain words. One that the sentence
# points at does not: its label is a pointing word, or it is what the reader is told to read.
_POINTING_LABEL = re.compile(r"(?:\w++ )?(?:here|more)\W*+\Z|(?:this|these)\b", re.IGNORECASE)
_TOLD_TO_READ = re.compile(
    r"(?:\A\W*+|[,:;\u2013\u2014-] |\b(?:please|can|also|and|or|then) )"
    r"(?:see|read|follow|refer|consult|learn|check out)\b(?: [\w'’-]++){0,6}+:? ?\Z",
    re.IGNORECASE,
)
_SUBORDINATE = re.compile(r"\W*+(?:\w: )?(?:to|for|if|when|once|before|after|in)\b", re.IGNORECASE)
_CLAUSE_BREAK = re.compile(r"; | [-\u2013\u2014] |, (?:and |or |but |so )?")
_NEW_LINE = re.compile(r"\n(?=[A-Z])")
_MIN_CLAUSE_WORDS = 3
_LOOK_BACK = 200


def without_dead_ends(text: str, links: Sequence[Span], marker: str) -> str:
    """`links` are the labels of the dead links, `marker` the paragraph's bullet or number."""
    if not marker and len(links) == 1 and not re.search(r"\w", _without(text, links[0])):
        return ""
    cuts = sorted({0, *sentence_ends(text), *(m.start() for m in _NEW_LINE.finditer(text))})
    kept = []
    for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True):
        own = links[bisect_left(links, (start, 0)) : bisect_left(links, (end, 0))]
        within = [(first - start, last - start) for first, last in own]
        kept.append(_sentence(text[start:end], within, is_step=marker[:1].isdigit()))
    return "".join(kept)


def _sentence(sentence: str, links: Sequence[Span], is_step: bool) -> str:
    for start, end in links:
        before = sentence[max(start - _LOOK_BACK, 0) : start]
        # A procedure is wrong without one of its steps, and a named page can be looked up.
        is_told = not is_step and _TOLD_TO_READ.search(before.rpartition("(")[2])
        if is_told or _POINTING_LABEL.match(sentence[start:end]):
            return _rest(sentence, start, end)
    return sentence


def _rest(sentence: str, start: int, end: int) -> str:
    """What the sentence says besides the clause or the brackets that hold the link."""
    opening, closing = sentence.rfind("(", 0, start), sentence.find(")", end)
    if opening > sentence.rfind(")", 0, start) and closing >= 0:
        rest = sentence[:opening].rstrip() + sentence[closing + 1 :]
        return rest if re.search(r"\w", rest) else ""
    breaks = [each.start() for each in _CLAUSE_BREAK.finditer(sentence, 0, start)]
    head = sentence[: breaks[-1]] if breaks else ""
    is_fragment = _SUBORDINATE.match(head) and len(breaks) == 1
    return "" if is_fragment or len(head.split()) < _MIN_CLAUSE_WORDS else f"{head}."


def _without(text: str, span: Span) -> str:
    return text[: span[0]] + text[span[1] :]
