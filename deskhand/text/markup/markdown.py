"""Sentences, links and table rows in Markdown or plain text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from deskhand.text.spans import Span

# Text scraped from HTML often loses the space between two sentences.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b\d\.)(?<!\b\d\d\.)(?<!\b[a-z]\.)(?<!\bvs\.)(?<!\bNo\.)[ \t]+(?![a-z \t])"
    r"|(?<=[a-z)\"][.!?])(?=[A-Z][a-z]{0,20}[ ,:])"
    r"|(?<=[。！？])"
)
_LINK = re.compile(
    r"(!?)\[([^\[\]\n]{0,300})\]\(<?((?:[^\s()<>\[\]]|\([^\s()]{0,100}\)){1,2000})>?"
    r"(?: \"[^\"\n]{0,200}\")?\)"
)
_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n]{1,200}\]: +<?([^\s<>]+)", re.MULTILINE)
_URL = re.compile(r"https?://[^\s<>\[\]()\"]+")
_MARKS = re.compile(r"[*`|]+|\[ ?\]|[-=_#]{3,}")
_TABLE_RULE = re.compile(r"(?=[^|]*\|)(?=[^-]*-)[\s|:-]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def spans_between(pattern: re.Pattern[str], text: str, span: Span) -> Iterator[Span]:
    """The parts of a span between the ends of the pattern's matches, without outer space."""
    cuts = [match.end() for match in pattern.finditer(text, *span)]
    for start, end in pairwise([span[0], *cuts, span[1]]):
        part = text[start:end]
        if part.strip():
            yield end - len(part.lstrip()), start + len(part.rstrip())


def sentence_spans(text: str, span: Span) -> Iterator[Span]:
    return spans_between(_SENTENCE_END, text, span)


def sentence_places(text: str) -> Iterator[Span]:
    """A line break ends a sentence too."""
    start = 0
    for line in text.split("\n"):
        yield from sentence_spans(text, (start, start + len(line)))
        start += len(line) + 1


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_places(text)]


def links(text: str) -> tuple[str, ...]:
    written = [target for image, _, target in _LINK.findall(text) if not image]
    bare = [url.rstrip(".,;:!?'") for url in _URL.findall(_LINK.sub(" ", text))]
    return tuple(dict.fromkeys([*written, *_DEFINITION.findall(text), *bare]))


def readable(text: str) -> str:
    """The words alone. Addresses and marks would use up a model's tokens and mean little."""
    unlinked = _LINK.sub(r"\2", text) if "](" in text else text
    return " ".join(_MARKS.sub(" ", _URL.sub("", unlinked)).split())


def clip(text: str, length: int) -> str:
    """At most `length` characters, ending on a whole word where there is one."""
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0]


def table(text: str) -> tuple[str, list[str]] | None:
    """The header with its rule, and the rows, if the text is a Markdown table."""
    lines = text.split("\n")
    if len(lines) < 3 or "|" not in lines[0] or not _TABLE_RULE.fullmatch(lines[1]):
        return None
    return "\n".join(lines[:2]), lines[2:]


def spelled_out(header: str, row: str) -> str:
    """A table row as "Plan: Pro; Price: 20 EUR"."""
    pairs = zip(_cells(header.partition("\n")[0]), _cells(row), strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _cells(line: str) -> list[str]:
    return [readable(cell) for cell in _CELL_BORDER.split(line.strip().removeprefix("|"))]
