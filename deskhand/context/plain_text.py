"""A doc's Markdown as a customer should read it."""

import re

_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]\n]{0,300})\]\(<?([^\s()<>]{1,2000})>?[^()\n]{0,200}\)")
_EMPHASIS = re.compile(r"\*\*(?=\S)([^*\n]{1,300})\*\*")


def as_sent(markdown: str) -> str:
    """Replies are plain text, and a link to a file in the docs folder leads a customer nowhere."""
    return _EMPHASIS.sub(r"\1", _MARKDOWN_LINK.sub(_link_as_sent, markdown))


def _link_as_sent(link: re.Match[str]) -> str:
    label, target = link.groups()
    if link[0].startswith("!") or not target.startswith(("https://", "http://")):
        return label
    return f"{label} ({target})" if label and label != target else target
