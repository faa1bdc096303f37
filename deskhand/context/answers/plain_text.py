"""A doc's Markdown as a customer should read it."""

import re

from deskhand.text.markup.markdown import spelled_out, table

_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]\n]{0,300})\]\(<?([^\s()<>]{1,2000})>?[^()\n]{0,200}\)")
_TABLE = re.compile(r"^\|.*(?:\n\|.*){2,}", re.MULTILINE)
_EMPHASIS = re.compile(r"\*\*(?=\S)([^*\n]{1,300})\*\*")


def as_sent(markdown: str) -> str:
    """Replies are plain text, and a link to a file in the docs folder leads a customer nowhere."""
    return _EMPHASIS.sub(r"\1", _MARKDOWN_LINK.sub(_link_as_sent, markdown))


def without_tables(markdown: str) -> str:
    """Bars and dashes are unreadable in an e-mail, so each row becomes a line of its own."""
    return _TABLE.sub(_rows_spelled_out, markdown)


def _rows_spelled_out(lines: re.Match[str]) -> str:
    found = table(lines[0])
    return "\n".join(f"- {spelled_out(found[0], row)}" for row in found[1]) if found else lines[0]


def _link_as_sent(link: re.Match[str]) -> str:
    label, target = link.groups()
    if link[0].startswith("!") or not target.startswith(("https://", "http://")):
        return label
    return f"{label} ({target})" if label and label != target else target
