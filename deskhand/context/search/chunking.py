"""Cuts a doc into passages along its own structure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from deskhand.context.search.blocks import Block, blocks
from deskhand.domain.documents import Document, Passage
from deskhand.text.markup.markdown import links, table
from deskhand.text.sentences import sentence_spans_within
from deskhand.text.spans import Span, spans_between

PASSAGE_LENGTH = 800
PROCEDURE_LENGTH = 4_000
"""Half a procedure is worse than a long one, so steps and code may run to this length."""

_ITEM = re.compile(r"\n(?= ?(?:\d{1,3}[.)]|[-*+]) )")
_LINE = re.compile(r"\n")
_SPACE = re.compile(r"\s+")


def split(document: Document) -> tuple[Passage, ...]:
    """A passage is a stretch of the doc's own words, or table rows under their header."""
    text = document.text.replace("\r\n", "\n").replace("\r", "\n")
    return tuple(
        Passage(piece, headings, links(piece))
        for headings, body in _sections(blocks(text))
        for piece in _pieces(text, body)
        if any(character.isalnum() for character in piece)
    )


def _sections(found: Sequence[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    trail: list[Block] = []
    body: list[Block] = []
    for block, following in zip(found, [*found[1:], None], strict=False):
        if block.kind != "heading":
            body.append(block)
        elif following is None or (following.kind == "heading" and following.level <= block.level):
            # With nothing under it, the line is a statement, and would be lost as a heading.
            body.append(replace(block, kind="text"))
        else:
            yield tuple(each.heading for each in trail), body
            trail, body = [*(each for each in trail if each.level < block.level), block], []
    yield tuple(each.heading for each in trail), body


def _pieces(text: str, body: Sequence[Block]) -> Iterator[str]:
    for is_table, run in groupby(body, key=lambda block: block.kind == "table"):
        if is_table:
            for block in run:
                yield from _table_pieces(text[block.start : block.end].strip())
            continue
        spans = (
            span
            for block in _bound_together(text, run)
            for span in _cut(text, (block.start, block.end), _longest(block))
        )
        yield from (text[start:end].strip() for start, end in _packed(spans, PASSAGE_LENGTH))


def _longest(block: Block) -> int:
    return PASSAGE_LENGTH if block.kind == "text" else PROCEDURE_LENGTH


def _bound_together(text: str, run: Iterable[Block]) -> list[Block]:
    """Joins a list to the line that introduces it, and steps across whatever interrupts them."""
    bound: list[Block] = []
    last_steps = None
    for block in run:
        first = len(bound)
        if block.kind == "steps" and block.level > 1 and last_steps is not None:
            first = last_steps
        elif bound and block.kind != "text" and _introduces(text, bound[-1]):
            first -= 1
        start = bound[first].start if first < len(bound) else block.start
        bound[first:] = [replace(block, start=start)]
        if block.kind == "steps":
            last_steps = first
    return bound


def _introduces(text: str, block: Block) -> bool:
    return text[max(block.start, block.end - 20) : block.end].rstrip(" \n*").endswith(":")


def _cut(text: str, span: Span, length: int, depth: int = 0) -> Iterable[Span]:
    """Cuts at the widest gaps that will do: items, then lines, sentences, words and letters."""
    start, end = span
    if end - start <= length:
        return [span]
    if depth == 4:
        return [(at, min(at + length, end)) for at in range(start, end, length)]
    gap = (_ITEM, _LINE, None, _SPACE)[depth]
    parts = spans_between(gap, text, span) if gap else sentence_spans_within(text, span)
    return _packed((each for part in parts for each in _cut(text, part, length, depth + 1)), length)


def _packed(spans: Iterable[Span], length: int) -> list[Span]:
    packed: list[Span] = []
    for start, end in spans:
        if packed and end - packed[-1][0] <= length:
            packed[-1] = (packed[-1][0], end)
        else:
            packed.append((start, end))
    return packed


def _table_pieces(text: str) -> Iterator[str]:
    parsed = table(text)
    if parsed is None:
        yield text
        return
    header, rows = parsed
    body = "\n".join(rows)
    for start, end in _packed(spans_between(_LINE, body, (0, len(body))), PASSAGE_LENGTH):
        yield f"{header}\n{body[start:end]}"
