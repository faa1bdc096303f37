"""Rules out answers that the models like because they read a topic better than a purpose."""

import re
from collections.abc import Sequence

from deskhand.context.answers.quotes import Quote
from deskhand.context.search.hits import Hit, text_of
from deskhand.context.search.query import Query
from deskhand.context.search.section_roles import SectionRole, role
from deskhand.context.search.terms import identifiers, stems
from deskhand.domain.documents import Passage
from deskhand.text.markup.markdown import readable

SHORT_QUESTION = 200

_MIN_NEW_TERMS = 2
_OPENING_TERMS, _SHARE_WHEN_SENT = 20, 0.9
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


def cannot_answer(query: Query, found: Quote, hit: Hit) -> bool:
    """For short questions only, since a long ticket has many incidental words and codes."""
    question = query.text
    if len(question) > SHORT_QUESTION:
        return False
    if len(question.split()) == 1 and not query.earlier:
        return True  # One word names a topic and asks nothing.
    title = hit.document.info.title
    sources = [hit.document.passages[at] for at in (hit.passage, *found.passages)]
    quoted = " ".join([title, *(heading for e in sources for heading in e.headings), found.text])
    return (
        _names_another_code(question, quoted)
        or _stays_on_old_subject(query, quoted, hit)
        or lacks_reason_or_price(question, found.text, title, sources)
    )


def _stays_on_old_subject(query: Query, quoted: str, hit: Hit) -> bool:
    """A passage that was just sent resembles the conversation, whatever is asked next."""
    if len(set(stems(query.text)) - set(stems(quoted))) < _MIN_NEW_TERMS:
        return False
    return was_sent(query, text_of(hit))


def was_sent(query: Query, passage: str) -> bool:
    opening = set(stems(readable(passage))[:_OPENING_TERMS])
    replies = (set(stems(turn.text)) for turn in query.earlier if turn.author == "agent")
    return any(len(opening & each) >= _SHARE_WHEN_SENT * len(opening) for each in replies)


def _names_another_code(question: str, quoted: str) -> bool:
    """To the models, E-099 reads just like E-010."""
    asked = {code for code in identifiers(question) if code[1].isalpha()}
    held = {code for code in identifiers(quoted) if code[1].isalpha()}
    return not asked & held and bool({code[:2] for code in asked} & {code[:2] for code in held})


def lacks_reason_or_price(
    question: str, quoted: str, title: str, sources: Sequence[Passage]
) -> bool:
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
