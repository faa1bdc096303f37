"""Positions in a text, and the values found at them."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

Span = tuple[int, int]
"""The start and the end of a part of a text."""


class FoundValue(NamedTuple):
    start: int
    end: int
    value: str
    field: str = ""


def without_overlaps(spans: Iterable[FoundValue]) -> list[FoundValue]:
    """In the order written. Of two that overlap, the earlier wins, then the longer."""
    kept: list[FoundValue] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def split_span(text: str, span: Span, cuts: Iterable[int]) -> Iterator[Span]:
    """The parts of a span between the cuts, without the space around them or blank parts."""
    for start, end in pairwise([span[0], *cuts, span[1]]):
        part = text[start:end]
        if part.strip():
            yield end - len(part.lstrip()), start + len(part.rstrip())


def spans_between(pattern: re.Pattern[str], text: str, span: Span) -> Iterator[Span]:
    """Splits a span after each match of the pattern."""
    return split_span(text, span, (match.end() for match in pattern.finditer(text, *span)))


def before(text: str, position: int, reach: int = 60) -> str:
    """The few characters before a position. Rules that search only these take linear time."""
    return text[max(position - reach, 0) : position]
