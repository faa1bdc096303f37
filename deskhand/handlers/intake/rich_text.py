"""Plain text out of the rich text that helpdesks export: HTML, and Atlassian's document format."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from deskhand.domain.base import MAX_NESTING
from deskhand.text.email.html import html_text

_HTML = re.compile(r"\s*+<(?:!doctype|html|body|p|div|span|h[1-6]|[ou]l|table|br)[\s/>]", re.I)
_LINE_NODES = ("paragraph", "heading", "codeBlock", "taskItem", "decisionItem", "hardBreak")


def without_html(text: str) -> str:
    return html_text(text) if _HTML.match(text) else text


def with_plain_documents(values: Mapping[str, Any], depth: int = 3) -> dict[str, Any]:
    """The same values, with each Atlassian document replaced by its text."""
    plain = dict(values)
    for name, value in values.items():
        if isinstance(value, dict) and value.get("type") == "doc" and "content" in value:
            plain[name] = "".join(_words(value, MAX_NESTING)).strip()
        elif isinstance(value, dict) and depth > 1:
            plain[name] = with_plain_documents(value, depth - 1)
    return plain


def _words(node: Any, depth: int) -> Iterator[str]:
    if depth == 0:
        raise ValueError(f"its text is nested more than {MAX_NESTING} levels deep")
    if isinstance(node, list):
        for child in node:
            yield from _words(child, depth if isinstance(child, dict) else depth - 1)
    elif isinstance(node, dict):
        # Mentions, emoji and links to other pages keep their words among their attributes.
        attributes = node["attrs"] if isinstance(node.get("attrs"), dict) else {}
        yield str(node.get("text") or attributes.get("text") or attributes.get("url") or "")
        yield from _words(node.get("content"), depth - 1)
        if node.get("type") in _LINE_NODES:
            yield "\n"
