"""Reads a forwarded message: who first wrote it, and what they said."""

import re
from dataclasses import dataclass

from deskhand.text.email.quote_headers import header_fields, is_forward_mark
from deskhand.text.email.quoted_history import new_words

_FORWARD_SUBJECT = re.compile(
    r"(?:\[[^\]]{0,40}\] ?)?(?:fwd?|wg|tr|rv|enc|i|vb|vl|pd|doorst|转发|轉寄|転送|전달) ?[:：]\s*",
    re.I,
)
_MAX_NESTING = 5


@dataclass(frozen=True)
class Forward:
    authors: tuple[str, ...]
    """Each From line as it is written, the outermost first."""
    text: str


def is_forward_subject(subject: str) -> bool:
    return bool(_FORWARD_SUBJECT.match(subject))


def without_forward_prefix(subject: str) -> str:
    while prefix := _FORWARD_SUBJECT.match(subject):
        subject = subject[prefix.end() :]
    return subject


def has_forward_mark(body: str) -> bool:
    return any(map(is_forward_mark, body.splitlines()))


def read_forward(forwarded: str) -> Forward:
    """A forward of a forward is followed inwards, and what each person added is kept."""
    authors, texts = [], []
    for _ in range(_MAX_NESTING):
        fields, body = header_fields(forwarded.splitlines())
        words = new_words("\n".join(body), forwarding=is_forward_subject(fields.get("subject", "")))
        authors.append(fields.get("from", ""))
        texts.append(words.text)
        if not (forwarded := words.forwarded):
            break
    return Forward(tuple(filter(None, authors)), "\n\n".join(filter(None, texts)))
