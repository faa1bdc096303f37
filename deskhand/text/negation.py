"""Whether a phrase is denied by the words around it. Expects lower case."""

import re

from deskhand.text.spans import before

_NOT = (
    r"no|not|never|nobody|no one|nothing|without|neither|nor|\w+n't|dont|wont|isnt|wasnt|avoid"
    r"|kein\w*|nicht|ohne|pas|sans|aucune?|sin|non|senza|não|sem|geen|niet"
)
# Only these may stand between the denial and the phrase, so "I have no money and will sue" counts.
_BETWEEN = (
    r"a|an|the|any|my|me|us|it|this|that|you|your|to|for|of|with|in|at|all|be|been|is|was|were"
    r"|got"
    r"|really|even|actually|very|so|too|particularly|yet|real|live|human|need|needed|want|wanna"
    r"|wish"
    r"|going|gonna|planning|plan|intend|intention|trying|looking|asking|threatening|think|thinking"
    r"|saying|said|would|account|transferred|connected|like|have|has|require|necessary|reason|point"
    r"|bother|talk|speak|talking|speaking|chat"
    r"|transfer|connect|take|taking|file|filing|do|doing|start|open|raise|get|involve|call|sign"
    r"|mit|einem|einen|besoin|de|d|un|une|à|parler|quiero|necesito|voy|hablar|con|una|voglio|quero"
)
# A second subject starts a new statement, in "I don't want this I want a human", unless reported.
_REPORTED = r"(?:said|saying|think) (?:that )?i"
_DENIED_BEFORE = re.compile(rf"\b(?:{_NOT})(?:[ '-](?:{_REPORTED}|{_BETWEEN})){{0,8}}[ '-]$")
# Someone who cannot get a thing, or is refused it, still wants it.
_STILL_WANTED = re.compile(
    r"\b(?:can't|cant|couldn't|(?:can|could) not|why|if|unless|still|is there|no puedo|peux pas"
    r"|(?:you|they|company)(?: \w+)?|haven't|hasn't(?! been)|have not)\b[^,.;!?]{0,12}$"
)
_ONLY_ASKED_ABOUT = re.compile(
    r"(?<!who )(?<!whom )\b(?:(?:do|would|will) i (?:have|need) to|am i|is this)"
    r" (?:(?:talk|speak|chat)\w* (?:to |with ))?(?:an? )?$"
)
_DENIED_INSIDE = re.compile(r"\b(?:not|never|\w+n't|kein\w*|nicht|pas|niet)\b")
_DENIED_AFTER = re.compile(
    r"(?: \w+)? (?:(?:is|are) not|isn't|not|won't be) (?:needed|necessary|required)"
    r"|\? no\b| (?:ist )?nicht nötig"
)
_THREAT_STANDS = re.compile(
    r"[^.!?]{0,40}\b(?:unless|but (?:i|we)(?: will|'ll| may| might| have to))"
)


def is_denied(found: re.Match[str]) -> bool:
    text = found.string
    if _DENIED_AFTER.match(text, found.end()):
        return True
    preceding = before(text, found.start(), 90)
    if _ONLY_ASKED_ABOUT.search(preceding):
        return True
    if denial := _DENIED_BEFORE.search(preceding):
        up_to_denial = preceding[: denial.start()] + denial[0].split(" ")[0]
    elif denial := _DENIED_INSIDE.search(found[0]):
        up_to_denial = preceding + found[0][: denial.end()]
    else:
        return False
    return not (_STILL_WANTED.search(up_to_denial) or _THREAT_STANDS.match(text, found.end()))


def is_affirmed(pattern: re.Pattern[str], text: str) -> bool:
    return any(not is_denied(found) for found in pattern.finditer(text))
