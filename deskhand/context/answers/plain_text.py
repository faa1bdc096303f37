"""A doc's Markdown as a customer should read it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest

from markdown_it import MarkdownIt
from markdown_it.token import Token

from deskhand.context.answers.dead_ends import without_dead_ends
from deskhand.text.markup.markdown_parser import LinksAsWritten
from deskhand.text.spans import Span

# A passage may be cut out of a list, so indentation does not make code.
_PARSER = LinksAsWritten("commonmark", {"html": False}).enable("strikethrough")
_PARSER.disable(["code", "text_join"])
_TABLE_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_TABLE_PARSER.disable(["code", "inline", "text_join"])
_LINE_START = re.compile(r"(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+")
_QUOTE_MARK = re.compile(r"> ?")
# Most quotations are lines of plain prose, which the slow parser would leave as they are.
_PLAIN_LINE = r"[^\W\d_][^\\*_`\[<&~\0\r\n]*+(?<!\s)"
_PLAIN_PROSE = re.compile(rf"{_PLAIN_LINE}(?:\n\n?{_PLAIN_LINE})*+")
_WINDOWS_PATH = re.compile(r"\\[A-Za-z]|:\\")


# One quotation is checked, kept as evidence and suggested.
@lru_cache(maxsize=256)
def as_sent(markdown: str) -> str:
    """Replies are plain text. Code keeps its backticks, which show where it starts and ends.

    The result is empty if the text only points at pages that the customer cannot reach.
    """
    return markdown if _PLAIN_PROSE.fullmatch(markdown) else _rendered(markdown)


def _rendered(markdown: str) -> str:
    lines = re.split(r"\r\n?|\n", markdown)
    tokens = _PARSER.parse(markdown)
    blocks = [
        (before.type == "heading_open", token)
        for before, token in pairwise([Token("start", "", 0), *tokens])
        if token.type in ("inline", "fence")
    ]
    texts = [
        _code(each, lines) if each.type == "fence" else _prose(each, lines) for _, each in blocks
    ]
    bodies = [text for text, (is_heading, _) in zip(texts, blocks, strict=True) if not is_heading]
    if bodies and not any(bodies):
        return ""
    kept: list[str] = []
    position = 0
    for at, (is_heading, token) in enumerate(blocks):
        assert token.map
        # A heading goes with its only paragraph.
        is_emptied = is_heading and texts[at + 1 : at + 2] == [""]
        if not texts[at] or (is_emptied and all(each[0] for each in blocks[at + 2 : at + 3])):
            continue
        if kept and any(not line.strip("> \t") for line in lines[position : token.map[0]]):
            kept.append("")
        kept.append(texts[at])
        position = token.map[1]
    return "\n".join(kept)


def without_tables(markdown: str) -> str:
    """Bars and dashes are unreadable in an e-mail, so a table becomes a labelled list."""
    if "|" not in markdown:
        return markdown
    lines = re.split(r"\r\n?|\n", markdown)
    kept: list[str] = []
    position = 0
    for (start, end), rows in _tables(markdown):
        indent = " " * (len(lines[start]) - len(lines[start].lstrip(" ")))
        kept += [*lines[position:start], *(indent + line for line in _listed(rows[0], rows[1:]))]
        position = end
    return "\n".join([*kept, *lines[position:]])


def _tables(markdown: str) -> Iterator[tuple[Span, list[list[str]]]]:
    span: Span | None = None
    rows: list[list[str]] = []
    for token in _TABLE_PARSER.parse(markdown):
        if token.type == "table_open" and token.map:
            span, rows = (token.map[0], token.map[1]), []
        elif token.type == "tr_open":
            rows.append([])
        elif span and token.type == "inline":
            rows[-1].append(token.content)
        elif span and token.type == "table_close":
            yield span, rows
            span = None


def _listed(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    names = [name.rstrip(": ") for name in header]
    if not rows:
        yield ", ".join(filter(None, names))
    elif len(rows) > 1 and len(names) <= 2:
        if any(names):
            yield " / ".join(filter(None, names)) + ":"
        yield from ("- " + ": ".join(filter(None, row)) for row in rows if any(row))
    else:
        for number, row in enumerate(rows):
            pairs = zip(names, row, strict=False)
            cells = [f"{name}: {cell}" if name else cell for name, cell in pairs if cell]
            # Among several rows, the first cell heads the others. Some helpdesks drop indentation.
            if cells and len(rows) > 1:
                yield from ["", cells.pop(0)] if number else [cells.pop(0)]
            yield from (f"- {cell}" for cell in cells)


def _code(fence: Token, lines: Sequence[str]) -> str:
    assert fence.map
    written = lines[slice(*fence.map)]
    if not written[0].lstrip().startswith(">"):
        return "\n".join(written)
    return f"{fence.markup}{fence.info}\n{fence.content}{fence.markup}"


def _prose(inline: Token, lines: Sequence[str]) -> str:
    assert inline.map
    start = _LINE_START.match(lines[inline.map[0]])
    prefix = re.sub(r"[*+]", "-", _QUOTE_MARK.sub("", start[0] if start else ""))
    text, dead_links = _words(inline)
    if dead_links:
        text = without_dead_ends(text, dead_links, marker=prefix.strip())
    text = text.strip()
    return prefix + text.replace("\n", "\n" + " " * min(len(prefix), 20)) if text else ""


def _words(inline: Token) -> tuple[str, list[Span]]:
    """The text, and where in it the links stand that lead a customer nowhere."""
    pieces: list[str] = []
    dead_links: list[Span] = []
    stays: list[bool] = []
    length, link = 0, (0, 0, "")
    has_path = _WINDOWS_PATH.search(inline.content) is not None
    children = inline.children or []
    for token, following in zip_longest(children, children[1:]):
        piece = ""
        if token.type == "link_open":
            link = len(pieces), length, str(token.attrs["href"])
        elif token.type == "link_close":
            label = "".join(pieces[link[0] :])
            if address := _address(link[2]):
                piece = f" ({address})" if label and label != address else ""
            elif label:
                dead_links.append((link[1], length))
        elif token.nesting == 1:
            stays.append(_keeps_marks(token, pieces[-1][-1] if pieces else " ", following))
            piece = token.markup if stays[-1] else ""
        elif token.nesting == -1:
            piece = token.markup if stays.pop() else ""
        else:
            piece = _leaf(token, has_path)
        if piece:
            pieces.append(piece)
            length += len(piece)
    return "".join(pieces), dead_links


def _keeps_marks(opening: Token, before: str, following: Token) -> bool:
    """The asterisks of `2*3*4` and `*.jar` are not emphasis, and an old price must stay struck."""
    is_in_word = before not in " \n([\"'“" or following.content.startswith((".", "/"))
    return opening.tag == "s" or (opening.tag == "em" and is_in_word)


def _address(target: str) -> str | None:
    if target.startswith(("mailto:", "tel:")):
        return target.partition(":")[2].partition("?")[0]
    return target if target.startswith(("https://", "http://")) else None


def _leaf(token: Token, has_path: bool) -> str:
    if token.type == "code_inline":
        gap = " " if "`" in token.content else ""
        return f"{token.markup}{gap}{token.content}{gap}{token.markup}"
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    if token.type == "text_special" and token.info == "escape" and has_path:
        return token.markup
    return "" if token.type == "image" else token.content
