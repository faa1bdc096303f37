"""Reads a text as headings, paragraphs, lists, tables and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt

from deskhand.context.search.section_roles import has_bare_steps
from deskhand.text.markup.markdown import readable

BlockKind = Literal["heading", "text", "steps", "list", "table", "code"]

_KINDS: dict[str, BlockKind] = {
    "heading_open": "heading",
    "ordered_list_open": "steps",
    "bullet_list_open": "list",
    "table_open": "table",
    "fence": "code",
}
# Without these rules an indented paragraph stays prose and a link definition stays in the text.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["inline", "text_join", "code", "reference"])
)
_GUESSED_LEVEL = 7
_CAPITALS = re.compile(r"[A-Z]{3}[A-Z /()&'-]{0,60}:?")
_BOLD = re.compile(r"\*\*[^*]{2,150}[^*.!:]\*\*")
_QUESTION = re.compile(r"(?:Q[:.] )?[A-Z¿][^.!?]{8,200}\?")
_LABEL = re.compile(r"[A-Z][\w'’&/-]*(?: [\w'’&/-]+){0,7}")


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    start: int
    end: int
    heading: str = ""
    level: int = 0
    """The depth of a heading, or the number of the first step."""


def blocks(text: str) -> list[Block]:
    """The top-level blocks in order. Lines must end in a line feed alone."""
    starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    tokens = _PARSER.parse(text)
    marked_up = any(token.markup.startswith("#") and token.tag != "h1" for token in tokens)
    found: list[Block] = []
    for position, token in enumerate(tokens):
        if token.level or not token.map or token.type == "hr":
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        kind = _KINDS.get(token.type, "text")
        heading = tokens[position + 1].content if kind == "heading" else ""
        if heading and len(heading) <= 300 and "\n" not in heading:
            found.append(Block(kind, start, end, readable(heading), int(token.tag[1])))
        elif kind in ("text", "heading"):
            found.extend(_paragraph(text, start, end, marked_up))
        else:
            found.append(Block(kind, start, end, level=int(token.attrs.get("start", 1))))
    return found


def _paragraph(text: str, start: int, end: int, marked_up: bool) -> Iterator[Block]:
    """Plain text and converted files show a heading only by how its line looks."""
    first, _, rest = text[start:end].partition("\n")
    line, alone = first.strip(), not rest.strip()
    obvious = _BOLD.fullmatch(line) or _QUESTION.fullmatch(line)
    likely = _CAPITALS.fullmatch(line) or (alone and _LABEL.fullmatch(line))
    if obvious or (likely and not marked_up):
        cut = min(start + len(first) + 1, end)
        yield Block("heading", start, cut, readable(line), _GUESSED_LEVEL)
        if not alone:
            yield Block("text", cut, end)
    elif has_bare_steps(text[start:end]):
        # With no lead-in of their own, they carry on from any steps before them.
        yield Block("steps", start, end, level=1 if line.startswith("To ") else 2)
    else:
        yield Block("text", start, end)
