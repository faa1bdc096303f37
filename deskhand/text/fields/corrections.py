"""Drops the values that a customer took back."""

import re
from collections.abc import Sequence

from deskhand.text.spans import FoundValue, before

_MAX_GAP = 200
_LABEL = r"order|transaction|error|code|number|no|id|the|on"
_FILLER = rf"(?:\W|\b(?:{_LABEL}|it|that|s|is|was|i|my|bad|actually|sorry|wait|should|be)\b)"
_PLAIN_CORRECTION = re.compile(
    r"\b(?:i meant?|meant to (?:say|write|type)|correction|typo|mistyped|make that|scratch that"
    r"|or rather|wrong (?:order |id |transaction )?(?:number|id|one)"
    r"|(?:correct|right) (?:order|number|id|one|amount|date|code)|ich meinte?|je veux dire"
    rf"|quise decir|quiero decir)\b{_FILLER}{{0,20}}$",
    re.I,
)
# These also open sentences that correct nothing: "Sorry, order A-18 is late too."
_APOLOGY = re.compile(
    r"(?:\b(?:sorry|sry|oops|whoops|actually|no wait|no(?=,)|my (?:bad|mistake)|apologies|pardon"
    rf"|entschuldigung|nein|perdón|désolée?|scusa)\b{_FILLER}{{0,20}}|\s\*)$",
    re.I,
)
_ONLY_FILLER = re.compile(rf"{_FILLER}{{0,20}}", re.I)
_CLAUSE_END = re.compile(r"[^\S\n]*(?:$|[\n.,;!?)*]|please\b|thanks\b)", re.I)
_ADDITION = re.compile(r"[^.!?\n]{0,40}\b(?:too|also|as well)\b", re.I)
_DENIAL = re.compile(
    r"(?:\b(?P<replaced>instead of|rather than)|\b(?:not|nicht|pas|ignore)|(?:is|was)n['’]?t)"
    rf"(?P<label>(?: (?:{_LABEL})){{0,3}})[ #:]{{1,3}}$",
    re.I,
)
_NOT_A_DENIAL = re.compile(r"\b(?:did|do|why|if|still|have|has|or) not\b[^.,]*$", re.I)
_MIX_UP = re.compile(r"\b(?:received?|got|sent|delivered|charged|billed|paid)\b", re.I)
_JOINER = re.compile(
    rf"(?:\W|\b(?:and|or|but|not|also|plus|und|et|y|sondern|instead of|it|s|is"
    rf"|{_LABEL})\b){{1,12}}",
    re.I,
)


def continues_list(text: str, end: int, start: int) -> bool:
    """Whether the words between two values make the second another of the first one's kind."""
    if start - end > _MAX_GAP:
        return False
    gap = text[end:start]
    return bool(_JOINER.fullmatch(gap) or _PLAIN_CORRECTION.search(gap) or _APOLOGY.search(gap))


def uncorrected_values(text: str, mentions: Sequence[FoundValue]) -> tuple[str, ...]:
    """The values of one field that were not taken back, each once, in the order written."""
    kept: list[FoundValue] = []
    for mention in mentions:
        if _is_denied(text, mention, has_alternative=len(mentions) > 1):
            continue
        if kept and _corrects(text, kept[-1], mention):
            wrong = kept[-1].value
            kept = [other for other in kept if other.value != wrong]
        kept.append(mention)
    return tuple(dict.fromkeys(mention.value for mention in kept if mention.value))


def _is_denied(text: str, mention: FoundValue, has_alternative: bool) -> bool:
    preceding = before(text, mention.start)
    denial = _DENIAL.search(preceding)
    if not denial or _NOT_A_DENIAL.search(preceding):
        return False
    if denial["replaced"]:
        # "I got the lamp instead of the kettle" is a complaint about both.
        return has_alternative and not _MIX_UP.search(preceding)
    return has_alternative or not denial["label"]


def _corrects(text: str, earlier: FoundValue, later: FoundValue) -> bool:
    if later.start - earlier.end > _MAX_GAP:
        return False
    gap = text[earlier.end : later.start]
    if _PLAIN_CORRECTION.search(gap):
        return True
    apology = _APOLOGY.search(gap)
    if not apology or _ADDITION.match(text, later.end):
        return False
    at_once = _ONLY_FILLER.fullmatch(gap[: apology.start()])
    return bool(at_once or _CLAUSE_END.match(text, later.end))
