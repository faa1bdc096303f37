"""Tells the place that explains a code from the places that only name it."""

import re

from deskhand.context.search.hits import Hit, PassageScore
from deskhand.domain.documents import IndexedDocument
from deskhand.text.markup.markdown import readable

_IN_HEADING, _LEADS_LINE, _IN_TITLE, _IN_TEXT = 1.0, 0.75, 0.5, 0.25
_LEAD_IN = re.compile(r"(?:[-+] |\d+[.)] )?(?:(?:error|code|status|sku):? ){0,2}", re.IGNORECASE)


def explanation(document: IndexedDocument, identifier: str) -> Hit | None:
    """The passage most about the identifier, if the doc holds it as a whole."""
    parts = (re.escape(part) for part in re.findall(r"[^\W\d_]+|[\d.]+|[^\w\s-]", identifier))
    code = re.compile(rf"(?<!\w)(?<!\w[-.]){'[-_ ]?'.join(parts)}(?![-.]?\w)", re.IGNORECASE)
    in_title = _IN_TITLE if code.search(document.info.title) else 0.0
    scores = [
        in_title + _prominence(code, passage.headings, passage.text)
        for passage in document.passages
    ]
    best = max(scores)
    if in_title:
        best += _IN_TITLE
    return Hit(document, (PassageScore(scores.index(max(scores)), best),)) if best else None


def _prominence(code: re.Pattern[str], headings: tuple[str, ...], text: str) -> float:
    if any(code.search(heading) for heading in headings):
        return _IN_HEADING
    lines = [readable(line) for line in text.split("\n") if code.search(line)]
    if any(code.match(_LEAD_IN.sub("", line, count=1)) for line in lines):
        return _LEADS_LINE
    return _IN_TEXT if lines else 0.0
