"""CommonMark with what doc sites add to it: Markdown inside HTML, and MkDocs' indented blocks."""

import html
import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from deskhand.text.markup.components import element
from deskhand.text.markup.tags import BLOCK_ELEMENTS, ELEMENTS
from deskhand.text.spans import Span

_OUR_BLOCKS = {"x-box", "x-note", "x-panel"}
_BLOCK_TAG = re.compile(rf"<(/?)({'|'.join(sorted(BLOCK_ELEMENTS | _OUR_BLOCKS))})(?: [^<>]*+)?>")
# Only what `expand` writes is a tag. Anything else between angle brackets is words.
_TAG = re.compile(rf'</?(?:{"|".join(sorted(ELEMENTS | _OUR_BLOCKS))})(?: [a-z-]++="[^"]*+")*+>')
_OPTIONAL_END = ("p", "li", "tr", "td", "th", "dt", "dd", "hr", "col")
MKDOCS_BLOCK = re.compile(
    r"(?P<marker>!!!|\?\?\?\+?|===[+!]{0,2})"
    r"(?P<kinds>(?: [A-Za-z][\w-]*+)(?: [a-z][\w-]*+){0,3}+|)"
    r'(?: ++"(?P<title>[^\n]*)"| (?P<bare_title>[^"\n]++))?[ \t]*+$',
    re.MULTILINE,
)
_ALERT = re.compile(r"\[!([A-Za-z]{1,20})\]")
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]
_INDENT = 4


def markdown_html(text: str, has_indented_code: bool) -> str:
    tokens = _PARSER.parse(text, {"has_indented_code": has_indented_code})
    for position, token in enumerate(tokens):
        if token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info
        elif token.type == "inline":
            _adjust(token, tokens[position - 1 : position + 2 : 2])
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def indented_code(text: str) -> list[Span]:
    if not re.search(r"(?:\A|\n\n)(?: {4}|\t)", text):
        return []
    starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    tokens: list[Token] = []
    _PARSER.block.parse(text, _PARSER, {"has_indented_code": True}, tokens)
    maps = (token.map for token in tokens if token.type == "code_block")
    return [(starts[lines[0]], starts[lines[1]]) for lines in maps if lines]


def _adjust(inline: Token, around: Sequence[Token]) -> None:
    if _BLOCK_TAG.search(inline.content) and around and around[0].type == "paragraph_open":
        for token in around:
            token.hidden = True
    for child in inline.children or ():
        if child.type == "text_special":
            # The result is Markdown again, where `\*` still needs its backslash.
            stays = child.info == "escape" and child.content not in "<>{}|"
            child.type, child.content = "text", child.markup if stays else child.content
    if inline.children and inline.children[0].type == "text":
        first = inline.children[0]
        if alert := _ALERT.fullmatch(first.content):
            first.content = f"**{alert[1].capitalize()}:** "
            inline.children[1:2] = [
                each for each in inline.children[1:2] if each.type != "softbreak"
            ]


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _indented_end(state: StateBlock, start: int, end: int, indent: int) -> int:
    """The line after the last one that is indented by at least `indent`."""
    last = start
    for line in range(start, end):
        if not state.isEmpty(line):
            if state.sCount[line] < indent:
                break
            last = line + 1
    return last


def _code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Inside an element, indentation is layout and not code."""
    indent = state.blkIndent + _INDENT
    if state.sCount[start] < indent or state.env.get("open") or not state.env["has_indented_code"]:
        return False
    if _line(state, start).startswith(("```", "~~~", "<x-", "<pre>")):
        return False
    state.line = _indented_end(state, start, end, indent)
    token = state.push("code_block", "code", 0)
    token.content, token.map = state.getLines(start, state.line, indent, True), [start, state.line]
    return True


def _tag_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Unlike CommonMark's HTML block, this leaves the lines that follow to Markdown."""
    line = _line(state, start).rstrip()
    if not _BLOCK_TAG.match(line):
        return False
    if silent:
        return True
    tags = list(_BLOCK_TAG.finditer(line))
    change = sum(-1 if tag[1] else 1 for tag in tags if tag[2] not in _OPTIONAL_END)
    state.env["open"] = max(state.env.get("open", 0) + change, 0)
    if tags[-1].end() < len(line):
        return False
    token = state.push("inline", "", 0)
    token.content, token.children = line, []
    state.line = start + 1
    return True


def _mkdocs_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`!!! note`, `??? question "Title"` or `=== "Tab"`, and the lines indented under it."""
    opening = MKDOCS_BLOCK.match(_line(state, start))
    if not opening or not (opening["title"] or (opening["kinds"] and opening["marker"][0] != "=")):
        return False
    last = _indented_end(state, start + 1, min(end, start + 3), state.sCount[start] + 2)
    # Plain text has its own use for "!!! Do not unplug it".
    if last == start + 1 and not (opening["title"] or re.fullmatch(" [a-z]++", opening["kinds"])):
        return False
    if silent:
        return True
    name = "x-note" if opening["marker"] == "!!!" else "x-panel"
    kind = opening["bare_title"] or opening["kinds"].strip().capitalize()
    label = kind if opening["title"] is None else opening["title"]
    attributes = {"data-label": html.unescape(label), "class": opening["kinds"]}
    state.push("html_block", "", 1).content = element(name, attributes)
    last = _indented_end(state, start + 1, end, state.sCount[start] + 2)
    outer = state.blkIndent, state.lineMax
    body = (line for line in range(start + 1, last) if not state.isEmpty(line))
    state.blkIndent = min((state.sCount[line] for line in body), default=0)
    state.lineMax = last
    state.md.block.tokenize(state, start + 1, last)
    state.blkIndent, state.lineMax = outer
    state.push("html_block", "", -1).content = f"</{name}>"
    state.line = last
    return True


def _inline_tag(state: StateInline, silent: bool) -> bool:
    tag = _TAG.match(state.src, state.pos, state.posMax)
    if tag is None:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = tag[0]
    state.pos = tag.end()
    return True


class LinksAsWritten(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """Percent signs would hide a placeholder in an address."""
        return url


# Emphasis stays as it is written, so that the asterisks of plain text survive.
_PARSER = LinksAsWritten("commonmark", {"html": False, "maxNesting": 50}).enable("table")
_PARSER.disable(["code", "emphasis", "text_join"])
_PARSER.block.ruler.before("table", "indented_code", _code)
_PARSER.block.ruler.before("table", "tag_line", _tag_line, {"alt": _INTERRUPTS})
_PARSER.block.ruler.before("table", "mkdocs_block", _mkdocs_block, {"alt": _INTERRUPTS})
_PARSER.inline.ruler.before("autolink", "tag", _inline_tag)
