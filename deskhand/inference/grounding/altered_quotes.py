"""Finds a quotation in which nothing but a value was changed."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from deskhand.inference.grounding.findings import Finding
from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.tokens import Sentence, WordToken

_SENTENCES_COMPARED = 5
_MIN_SHARED = 4
# Aligning costs the square of this.
_MAX_TOKENS = 200


def altered_quote_findings(claim: Sentence, sources: Sources, reply: str) -> Iterator[Finding]:
    """Catches what is not read as one quantity: part of a date, or of a long id with colons."""
    if len(claim.tokens) > _MAX_TOKENS or not re.search(r"\d", reply[slice(*claim.span)]):
        return
    for at in sources.closest(claim, _SENTENCES_COMPARED):
        ours, theirs = _only_difference(claim.tokens, sources.sentences[at].tokens[:_MAX_TOKENS])
        if ours and (_is_inside_id(ours, reply) or _is_broken_date(ours, theirs)):
            span = ours[0].span[0], ours[-1].span[1]
            stated = " ".join(token.word for token in theirs)
            yield Finding(span, f"{reply[slice(*span)]} stands where the evidence has {stated}")
            return


def _only_difference(
    ours: Sequence[WordToken], theirs: Sequence[WordToken]
) -> tuple[Sequence[WordToken], Sequence[WordToken]]:
    """Both sides of the one place where they differ, or nothing. Theirs may be the longer."""
    keys = [[token.key for token in side] for side in (ours, theirs)]
    steps = SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes()
    changes = [step[1:] for step in steps if step[0] in ("replace", "delete")]
    if len(changes) != 1:
        return (), ()
    start, end, their_start, their_end = changes[0]
    if their_start == their_end or len(ours) - (end - start) < _MIN_SHARED:
        return (), ()
    return ours[start:end], theirs[their_start:their_end]


def _is_inside_id(ours: Sequence[WordToken], reply: str) -> bool:
    """Whether they are words in a run without spaces that also holds a digit."""
    start, end = ours[0].span[0], ours[-1].span[1]
    before = re.split(r"\s", reply[max(start - 200, 0) : start])[-1]
    after = re.split(r"\s", reply[end : end + 200])[0]
    run = before + reply[start:end] + after
    is_id = re.search(r"\d", run) and re.search(r"\w[:=/]\w|--", run) and " " not in run
    return bool(is_id) and not any(token.quantity for token in ours)


def _is_broken_date(ours: Sequence[WordToken], theirs: Sequence[WordToken]) -> bool:
    """A date may lose its day or its year, but may gain no other number."""
    dates = [token.key for token in theirs if token.quantity and token.quantity.kind == "date"]
    if len(theirs) > 1 or not dates:
        return False
    year = dates[0].split("-")[0]
    numbers = [token.key for token in ours if token.quantity and token.quantity.kind == "number"]
    return numbers not in ([], [year])
