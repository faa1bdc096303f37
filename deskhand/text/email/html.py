"""Renders an HTML body as the plain text that a mail client would have sent with it."""

import re
from collections.abc import Mapping

from lxml import etree

_INVISIBLE_TAGS = {"head", "style", "script", "title", "template"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "ul", "ol", "pre", "blockquote"}
_BLOCKS = _PARAGRAPHS | {"div", "tr", "li", "dt", "dd", "hr", "section", "article", "footer"}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?![.\d])", re.I)
_QUOTE = re.compile(r"yahoo_quoted|protonmail_quote|zmail_extra|OLK_SRC_BODY_SECTION")
_SIGNATURE = re.compile(r"gmail_signature(?!_)|moz-signature|ms-outlook-mobile-signature")
_MAX_QUOTE_DEPTH = 5
# Marks the start of a cell while a line is put together. The markup itself holds none.
_CELL = "\x00"


def html_text(markup: str) -> str:
    """Quoted parts get ">" marks and signatures a "--" line, for `new_words` to judge."""
    renderer = _Renderer()
    # A parser that calls back builds no tree, so deep nesting costs neither stack nor memory.
    parser = etree.HTMLParser(target=renderer, huge_tree=True)  # type: ignore[arg-type]
    parser.feed(markup.replace("\x00", "") or " ")
    parser.close()
    return "\n".join(renderer.lines).strip()


class _Renderer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._line: list[str] = []
        self._open: list[str] = []
        self._depth = {"hidden": 0, "quote": 0, "pre": 0, "tight": 0, "plain": 0}

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        names = f"{attributes.get('class', '')} {attributes.get('id', '')}"
        role = _role(tag, names, attributes)
        if not self._depth["hidden"]:
            self._begin(tag, names, role)
        self._open.append(role)
        self._depth[role] += 1

    def end(self, tag: str) -> None:
        role = self._open.pop() if self._open else "plain"
        if not self._depth["hidden"] and (tag in _BLOCKS or role == "quote"):
            self._break()
            if tag in _PARAGRAPHS and role != "tight":
                self._break(even_if_empty=True)
        self._depth[role] -= 1

    def data(self, text: str) -> None:
        if self._depth["hidden"]:
            return
        first, *others = text.split("\n") if self._depth["pre"] else [text]
        self._line.append(first)
        for other in others:
            self._break(even_if_empty=True)
            self._line.append(other)

    def close(self) -> None:
        self._break()

    def _begin(self, tag: str, names: str, role: str) -> None:
        if tag in _BLOCKS or tag == "br" or role == "quote":
            self._break(even_if_empty=tag == "br")
        if tag in ("td", "th", "li"):
            self._line.append("- " if tag == "li" else _CELL)
        elif tag == "hr" or _SIGNATURE.search(names):
            self._break()
            self._line.append("____" if tag == "hr" else "--")
            self._break()

    def _break(self, even_if_empty: bool = False) -> None:
        written = "".join(self._line)
        self._line.clear()
        cells = written.split(_CELL)
        tidied = (each.rstrip() if self._depth["pre"] else " ".join(each.split()) for each in cells)
        # A tab keeps a form's label apart from the value beside it.
        line = "\t".join(filter(None, tidied))
        marks = ">" * min(self._depth["quote"], _MAX_QUOTE_DEPTH)
        if line:
            self.lines.append(f"{marks} {line}" if marks else line)
        elif (even_if_empty or "\xa0" in written) and self.lines[-1:] != [marks]:
            self.lines.append(marks)


def _role(tag: str, names: str, attributes: Mapping[str, str]) -> str:
    style = attributes.get("style", "")
    hiding = _HIDDEN.search(style)
    # Layouts give a container no font size and then set one on each child.
    is_layout = hiding and hiding[0].lower().startswith("font") and tag in ("div", "td", "table")
    if tag in _INVISIBLE_TAGS or "hidden" in attributes or (hiding and not is_layout):
        return "hidden"
    # Gmail and Outlook indent the writer's own text with a blockquote that has no border.
    is_indent = re.search(r"border\s*:\s*none", style) and "border-left" not in style
    if (tag == "blockquote" and not is_indent) or _QUOTE.search(names):
        return "quote"
    if tag == "pre":
        return "pre"
    # Outlook writes each line as a paragraph with no margin.
    return "tight" if "MsoNormal" in names else "plain"
