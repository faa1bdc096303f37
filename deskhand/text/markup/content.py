"""A doc's text as it comes out of its format, and what is not worth keeping of it."""

import re
from dataclasses import dataclass, field
from typing import Any

_HEADING = re.compile(r"\s*+(?:#{1,6}[ \t]++([^\n]++)|([^\n]++)\n={3,}+[ \t]*+(?:\n|\Z))")
_HEADING_LINE = re.compile(r"^#{1,6}[ \t][^\n]*+", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]*+)\]\([^()\n]*+\)")
_WORD = re.compile(r"[^\W_]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_PLACEHOLDER = re.compile(r"todo|tbd|wip|coming soon|under construction|lorem ipsum.*")
_BOILERPLATE = re.compile(
    r"^[#*_> ]{0,8}(?:"
    r"was this (?:article |page |answer )?(?:helpful|useful)\?[ *_/]{0,4}(?:yes\W{1,4}no)?"
    r"|\d{1,9} out of \d{1,9} found this helpful|\[?(?:back to top|skip to (?:main )?content"
    r"|edit this page(?: on github)?)(?:\]\([^()\n]{0,300}\))?"
    r"|(?:©|copyright (?:©|\(c\))?) ?\d{4}[^\n]{0,80}all rights reserved\.?"
    r")[*_ ]{0,4}(?:\n|\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_MIN_MENU_LINKS = 3
_MAX_LABEL_WORDS = 4


@dataclass(frozen=True)
class DocContent:
    text: str
    metadata: dict[str, Any] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    """The kinds of thing left out on purpose, to tell the user."""
    margins: tuple[str, ...] = ()
    """The text of headers, footers and comments that were left out. It may say "Confidential"."""
    lost: str | None = None
    """What could not be read, if the rest could."""


def is_label(comment: str) -> bool:
    """A few words may describe the whole doc. A longer comment is a note, and is simply dropped."""
    return len(comment.split()) <= _MAX_LABEL_WORDS


def without_boilerplate(text: str) -> tuple[str, bool]:
    kept, count = _BOILERPLATE.subn("", text)
    return kept.strip("\n").rstrip(), count > 0


def opening_heading(text: str) -> str | None:
    match = _HEADING.match(text)
    return (match[1] or match[2]).strip(" #*") if match else None


def reason_to_skip(text: str) -> str | None:
    body = _HEADING_LINE.sub("", text)
    if not _WORD.search(body):
        return "is empty"
    if len(body) < 500 and _PLACEHOLDER.fullmatch(" ".join(_WORD.findall(body)).lower()):
        return "is a placeholder"
    return None


def is_navigation(text: str) -> bool:
    prose, links = _LINK.subn("", _HEADING_LINE.sub("", text))
    return links >= _MIN_MENU_LINKS and len(_LETTERS.findall(prose)) < min(links, 8)
