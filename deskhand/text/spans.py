"""A value found at a place in a text."""

from collections.abc import Iterable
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


def before(text: str, position: int, reach: int = 60) -> str:
    """The bounded look back that keeps a rule linear in the length of the text."""
    return text[max(position - reach, 0) : position]
