"""Reads the marks, such as [source 2], with which a model says where a sentence comes from."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from deskhand.inference.llm.parsing import InvalidOutputError
from deskhand.text.sentences import sentence_spans

# Not a bare [2], which code and footnotes in the docs hold too.
_MARK = re.compile(r" ?\[(sources? ?\d{1,3}(?:(?:, ?| and )(?:source ?)?\d{1,3})*)\]", re.I)


@dataclass(frozen=True)
class CitedDraft:
    text: str
    """Without the marks."""
    sentences: tuple[tuple[str, tuple[int, ...]], ...]
    """Each sentence, with the positions of the passages that it cites, from 0."""


def labelled(position: int, passage: str) -> str:
    return f"[source {position + 1}] {passage}"


def read_citations(reply: str, passages: int) -> CitedDraft:
    """A sentence with no mark shares the next one, as the steps of a list often do.

    If none follows, it cites the first passage. That is only a claim, which `verify` tests.
    """
    text, marks = _without_marks(reply)
    if any(not 0 <= position < passages for _, position in marks):
        raise InvalidOutputError("cites a passage that it was not given")
    if not (spans := list(sentence_spans(text))):
        raise InvalidOutputError("citations without a reply")
    starts = [start for start, _ in spans]
    cited: list[list[int]] = [[] for _ in spans]
    for offset, position in marks:
        cited[max(bisect_left(starts, offset) - 1, 0)].append(position)
    sentences = tuple(
        (text[slice(*span)], tuple(dict.fromkeys(next(filter(None, cited[at:]), [0]))))
        for at, span in enumerate(spans)
    )
    return CitedDraft(text.strip(), sentences)


def _without_marks(reply: str) -> tuple[str, list[tuple[int, int]]]:
    """The text, and for each citation its offset in that text and the passage's position."""
    text, *pieces = _MARK.split(reply)
    marks = []
    for mark, following in zip(pieces[::2], pieces[1::2], strict=True):
        marks += [(len(text), int(number) - 1) for number in re.findall(r"\d+", mark)]
        text += following
    return text, marks
