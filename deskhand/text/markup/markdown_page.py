"""A page of Markdown, MDX or plain text, as the readers of its site see it."""

import re
from dataclasses import replace
from typing import Any

from deskhand.text.markup.content import DocContent
from deskhand.text.markup.front_matter import split_front_matter
from deskhand.text.markup.html import html_fragment
from deskhand.text.markup.markdown_parser import MKDOCS_BLOCK, indented_code, markdown_html
from deskhand.text.markup.templates import expand

_OPENING_COMMENTS = re.compile(r"(?:\s*+<!--(?:[^-]++|-(?!->))*+-->)++")
_IMPORT = re.compile(r"^import [^\n]{1,200} from ['\"][@.][^\n]++$", re.MULTILINE)
_MARKDOWN = re.compile(r"\A\s*+# |^#{2,6} \S|^```|\]\(|^<[A-Z]\w++[^<>\n]*+>\n\n", re.MULTILINE)
_NEEDS_RENDERING = re.compile(
    rf"!\[|^ {{0,3}}\[[^\[\]\n]{{1,200}}\]: |^> ?\[!|^[ \t]*+{MKDOCS_BLOCK.pattern}"
    r"|</[a-z][a-z0-9]*+>|<(?:br|hr|p|li)>",
    re.MULTILINE,
)


def markdown_page(text: str, title: str = "", is_markdown: bool = False) -> DocContent:
    """Text that needs no rendering is kept as it is written. `title` is for a page without one."""
    metadata, body, labels = _front_matter(text.replace("\r\n", "\n").replace("\r", "\n"))
    is_mdx = _IMPORT.search(body) is not None
    is_markdown = is_markdown or is_mdx or bool(metadata) or looks_like_markdown(body)
    code = [] if is_mdx or not re.search("[<{]", body) else indented_code(body)
    page = expand(body, "markdown" if is_markdown else "text", metadata, code)
    if page.text != body or _NEEDS_RENDERING.search(body):
        heading = str(metadata.get("title") or title)
        rendered = html_fragment(markdown_html(page.text, not is_mdx), heading)
        dropped, margins = (*page.dropped, *rendered.dropped), (*page.margins, *rendered.margins)
        page = DocContent(rendered.text, {}, dropped, margins)
    return replace(
        page,
        text="\n".join(line.rstrip() for line in page.text.split("\n")),
        metadata=metadata,
        dropped=tuple(sorted({*page.dropped, *(["comments"] if labels else [])})),
        margins=(*labels, *page.margins),
    )


def looks_like_markdown(text: str) -> bool:
    return _MARKDOWN.search(text) is not None


def _front_matter(text: str) -> tuple[dict[str, Any], str, list[str]]:
    """Also takes off the opening comments, which may say who the page is for."""
    metadata, body = split_front_matter(text)
    comments = _OPENING_COMMENTS.match(body)
    if comments is None:
        return metadata, body, []
    body = body[comments.end() :]
    if not metadata:
        metadata, body = split_front_matter(body)
    return metadata, body, re.split("<!--|-->", comments[0])
