"""Restores the layout of a page that was exported as text by dropping its tags.

Such text reads "Adding a userAnyone can add one.To add a user:\\nGo to Users. Click Add.FAQs". Each
place where a space is missing was the end of a paragraph or heading, and only lists begin on a new
line. No word is changed: the result differs in white space, and in the mark before a heading.
"""

import re
from collections import Counter
from collections.abc import Iterator

from deskhand.context.search.section_roles import STEP_OPENING

_OPENERS = (
    r"(?:A|After|An|Are|Before|Can|Do|Does|FAQs?|For|Here|How|I|If|Important|In|Is|It|Learn|No|Note"
    r"|Once|The|There|These|This|Tips?|To|Use|We|What|When|Where|Why|With|Yes|You|Your)\b"
)
_OPENING = re.compile(rf"{_OPENERS}|{STEP_OPENING}|Step \d|[A-Z][a-z]{{2,20}}ing\b")
_SURE_SEAM = re.compile(
    r"\s[A-Za-z][a-z]{1,30}[.?!:]\xa0?[A-Z][a-z]{0,20}[ :,]"
    rf"|[a-z]{{3}}(?=[A-Z][a-z]){_OPENERS}(?::| [a-z])|[.:] To [a-z][^.:\n]{{3,120}}:\s"
)
_MIN_SEAMS = 2
_CHARACTERS_A_SEAM = 1_000
_MARKDOWN = re.compile(r"^(?:#{2,6} | *(?:[-*+]|\d+\.) |\|)|`", re.MULTILINE)

_TOKEN = re.compile(r"\S+")
_WORD = re.compile(r"[A-Za-z]+")
_ADDRESS = re.compile(r"[/\\@=_]|\.[a-z]+\.")
_AFTER_MARK = re.compile(r"(?<=[a-z\d)\"”][.!?:])(?=[A-Z])|(?<=[A-Z]{2}[.!?:])(?=[A-Z][a-z])")
_INSIDE_WORD = re.compile(r"(?:(?<=[A-Za-z][a-z)])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2}))")
# Editors leave a no-break space at the end of a paragraph.
_SPACED_SEAM = re.compile(
    r"(?<=[.!?]) ?\xa0(?=[A-Z])|(?<=[a-z])\xa0(?=(?:Important|Note|Tip):)"
    r"|(?<=[.!?])[ \xa0]{1,5}(?=Step \d|In this article,|To [a-z][^.:\n]{3,120}:\s?\n)"
)
_BUTTON = re.compile(r"\n\n {6,12}(\S[^\n]{0,80})\n\s{6,40}(\S[^\n]{0,60})\n\s{2,20}")
_ITEM_GAP = re.compile(
    rf"(?<=[.!?])(?:\s{{2,20}}(?=[A-Z(])|\s(?={STEP_OPENING}|[A-Z][\w /&'-]{{1,40}}:))"
    r"|(?<=\. Learn how)\s(?=[A-Z])"
)
_QUESTION = re.compile(r"[A-Z][^.?!:\n]{14,150}\?(?=\s|$)")
_HEADING = re.compile(r"[A-Z](?:[^.?!\n]{0,100}[^\s.?!:,;])?(?=[^\S\n]{0,5}(?:\n|$))")
_NEW_SECTION = re.compile(r"FAQ|Step \d|\w{2,20}ing\b|.*\?$")
_NEXT_TAB = re.compile(r"(?<=\.)\s{0,5}(?=\n(?:Go to|Open) )")
_SEAM = "\0"


def restored(text: str) -> str:
    """The text as Markdown if it was flattened, and otherwise unchanged."""
    needed = max(_MIN_SEAMS, len(text) / _CHARACTERS_A_SEAM)
    if len(_SURE_SEAM.findall(text)) < needed or _MARKDOWN.search(text) or _SEAM in text:
        return text
    words = Counter(word.lower() for word in _WORD.findall(text))
    text = _BUTTON.sub(rf"{_SEAM}\1 \2{_SEAM}", text)
    text = _SPACED_SEAM.sub(_SEAM, _TOKEN.sub(lambda token: _parted(token[0], words), text))
    paragraphs = [each.strip() for each in text.split(_SEAM) if each.strip()]
    return "".join(_laid_out(paragraphs)).strip()


def _parted(token: str, words: Counter[str]) -> str:
    """Marks the seams in a run of characters, sparing addresses and names such as PayPal."""
    if len(token) > 80:
        return token

    def at_mark(gap: re.Match[str]) -> str:
        sure = _OPENING.match(token, gap.end()) or not _ADDRESS.search(token)
        return _SEAM if sure and "://" not in token else ""

    def in_word(gap: re.Match[str]) -> str:
        left, right = _WORD.findall(token[: gap.start()])[-1], _WORD.findall(token[gap.end() :])[0]
        opens = _OPENING.match(token, gap.end())
        a_name = words[(left + right).lower()] > 1 and not opens
        if a_name or _ADDRESS.search(token):
            return ""
        known = words[left.lower()] and words[right.lower()]
        return _SEAM if opens or known or left.islower() else ""

    first, *rest = _AFTER_MARK.sub(at_mark, token).split(_SEAM)
    if rest:
        return _SEAM.join(_parted(part, words) for part in (first, *rest))
    return _INSIDE_WORD.sub(in_word, token)


def _laid_out(paragraphs: list[str]) -> Iterator[str]:
    yield from map(_itemised, paragraphs[:1])
    among_choices = False
    for before, paragraph, following in zip(
        paragraphs, paragraphs[1:], [*paragraphs[2:], ""], strict=False
    ):
        heading, body = _headed(paragraph)
        led_in = before.endswith(":")
        if heading:
            # Labels under "Choose one:" are branches of the procedure, and must not end it.
            among_choices = (led_in or among_choices) and not _NEW_SECTION.match(heading)
        has_text = body or (following and not _headed(following)[0])
        if body and _is_tab(before) and _is_tab(heading):
            # Tabs are named together, and their procedures then follow one after another.
            yield "\n" + "\n\n".join(map(_itemised, _NEXT_TAB.split(paragraph)))
        elif heading and has_text and not among_choices:
            yield f"\n\n## {heading}\n{_itemised(body)}"
        else:
            yield ("\n" if led_in else "\n\n") + _itemised(paragraph)


def _is_tab(line: str) -> bool:
    return bool(_HEADING.fullmatch(line)) and len(line.split()) <= 3


def _headed(paragraph: str) -> tuple[str, str]:
    found = _QUESTION.match(paragraph) or _HEADING.match(paragraph)
    if not found or paragraph.startswith("Click "):
        return "", paragraph
    return found[0], paragraph[found.end() :]


def _itemised(paragraph: str) -> str:
    """What follows a line break is a list, whose items get a line each."""
    lead, _, items = paragraph.partition("\n")
    lines = [lead, *_ITEM_GAP.sub("\n", items).split("\n")]
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())
