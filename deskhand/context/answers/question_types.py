"""What kind of answer a question wants. The models read its topic far better than its purpose."""

import re
from collections.abc import Sequence

from deskhand.context.search.section_roles import SectionRole, role
from deskhand.domain.documents import Passage

_HOW = re.compile(
    r"\b(?:(?:how|where) (?:do|can|to|would|should)|(?:want|need|like|trying|looking) to"
    r"|(?:help|assistance|guidance) (?:(?:with|on|in) )?\w+ing)\b",
    re.IGNORECASE,
)
_WHAT_NOW = re.compile(r"\b(?:how (?:do|can|to)|what (?:do|can|should))\b", re.IGNORECASE)
_WHY = re.compile(r"(?:^|[.!?,:\n] ?|know |understand |explain |me )(?:why|how come)\b", re.I)
_REASON = re.compile(
    r"\b(?:why|because|reasons?|caus(?:e[sd]?|ing)|due to|so that|means|troubleshoot\w*"
    r"|(?:happens?|occurs?) (?:when|if)|(?:may|might|could) (?:be|have)|if (?:we|the|an?))\b",
    re.IGNORECASE,
)
_COST = re.compile(
    r"\b(?:how much (?:is|are)|how much [^.?!]{0,80}cost|(?:what.s|is|know) the (?:cost|price))\b",
    re.IGNORECASE,
)
_PRICE = re.compile(
    r"[$€£¥₹%]|\d ?[A-Z]{3}\b|\b[A-Z]{3} ?\d|\d[.,]\d\d\b"
    r"|(?i:\b(?:free|no (?:extra )?(?:charge|cost|fee)|costs?|dollars?|euros?|pounds?|cents?)\b)"
)


def asks_how(question: str) -> bool:
    return _HOW.search(question) is not None


def misses_the_point(question: str, quoted: str, title: str, sources: Sequence[Passage]) -> bool:
    """Whether the question wants only a reason or a price, and the doc gives none."""
    if _WHAT_NOW.search(question):
        return False
    if _WHY.search(question):
        return not _REASON.search(title) and not any(map(_explains, sources))
    return bool(_COST.search(question)) and not _PRICE.search(quoted)


def _explains(passage: Passage) -> bool:
    if role(passage) in (SectionRole.PROBLEM, SectionRole.CAUSE, SectionRole.SOLUTION):
        return True
    return any(_REASON.search(text) for text in (*passage.headings, passage.text))
