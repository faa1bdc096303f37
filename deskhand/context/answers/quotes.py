"""Picks the sentences, steps or table rows that an agent would quote from a doc."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from deskhand.context.search.section_roles import (
    SectionRole,
    has_bare_steps,
    is_filler,
    opens_with_a_step,
    role,
)
from deskhand.context.search.terms import terms
from deskhand.domain.documents import Passage
from deskhand.text.markup.markdown import readable, spelled_out, table
from deskhand.text.sentences import sentence_spans_within

_QUOTE_LENGTH = 1_400
_MAX_STEP_SECTIONS = 12
_NEARBY = 10
_NUMBERED = re.compile(r"^ {0,3}(?:\d{1,2}[.)] |\W{0,2}Step \d)", re.MULTILINE)
_STEP_HEADING = re.compile(r"(?:step \d+\b|\d+[.)] )", re.IGNORECASE)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s")
_DANGLING = re.compile(r"(?:\n\n(?:Important|Notes?|Tips?):)?\n{1,2}[^\n]{0,300}:\Z")
_PROMISE = re.compile(r"\b(?:steps|instructions) below\b")
_CONTENTS = re.compile(
    r"^\W{0,2}(?:in this (?:article|guide)(?:[^\n:]{0,12} learn[^\n:]{0,30})?|on this page"
    r"|(?:table of )?contents|jump to|learn more about[^\n:]{0,60}):\W{0,2}"
    r"\n{1,2}[^\n]+(?:\n *(?:[-*+•]|\d+[.)]) [^\n]+)*",
    re.IGNORECASE | re.MULTILINE,
)
_BLANK_LINES = re.compile(r"\n\s*\n")


@dataclass(frozen=True)
class Quote:
    passages: tuple[int, ...]
    """The one that answers comes first."""
    text: str


def overlaps(query: str, texts: Sequence[str]) -> list[float]:
    """How much of the query each text holds. A term that they all hold counts for little."""
    wanted = dict.fromkeys(terms(query))
    held = [sorted(wanted.keys() & terms(text)) for text in texts]
    spread = Counter(term for each in held for term in each)
    return [sum(math.log((len(texts) + 1) / spread[term]) for term in each) for each in held]


def quote(
    query: str,
    passages: Sequence[Passage],
    matched: int,
    runners_up: Sequence[int] = (),
    taken: Collection[int] = (),
) -> Quote | None:
    """The answer, given the passage that is most like the question.

    The rest of its section is quoted too as far as it fits, and so are `runners_up`, which match
    nearly as well. `taken` are quoted elsewhere already.
    """
    start = _answering(passages, matched)
    if start is None:
        return None
    start = _first_step(passages, start)
    if parsed := table(passages[start].text):
        return Quote((start,), "\n".join([parsed[0], *best_rows(query, *parsed)]))
    positions = list(_step_sections(passages, start) or _with_continuation(passages, start))
    others = (at for at in runners_up if role(passages[at]) is role(passages[start]))
    for at in [*list(others)[:1], *_rest_of_section(passages, positions)]:
        is_attached = at in runners_up or {at - 1, at + 1} & set(positions)
        is_new = at not in positions and at not in taken
        if is_new and is_attached and _length(passages, [*positions, at]) <= _QUOTE_LENGTH:
            positions.append(at)
    text = _DANGLING.sub("", _joined(passages, sorted(positions)))
    return Quote(tuple(positions), text) if text else None


def _length(passages: Sequence[Passage], positions: Sequence[int]) -> int:
    """What there is to read. The addresses of links would otherwise cut a section short."""
    return sum(len(readable(passages[at].text)) for at in positions)


def _rest_of_section(passages: Sequence[Passage], positions: Sequence[int]) -> list[int]:
    """What follows comes first. What precedes may hold the condition, or what "it" stands for."""
    first, last = min(positions), max(positions)
    nearby = [*range(last + 1, min(last + 4, len(passages))), *range(first - 1, first - 4, -1)]
    return [at for at in nearby if at >= 0 and passages[at].headings == passages[last].headings]


def _joined(passages: Sequence[Passage], positions: Sequence[int]) -> str:
    """Where the quote spans sections, each keeps its heading."""
    top = min((passages[at].headings for at in positions), key=len)
    is_nested = all(passages[at].headings[: len(top)] == top for at in positions)
    parts, previous = [], None
    for at in positions:
        headings, text = passages[at].headings, _tidy(passages[at].text)
        if text and headings not in (previous, top if is_nested else ()):
            parts.append(f"### {headings[-1]}")
        parts.append(text)
        previous = headings
    return "\n\n".join(filter(None, parts))


def _answering(passages: Sequence[Passage], matched: int) -> int | None:
    """A question is most like the doc's account of the problem, but the solution follows it."""
    here = role(passages[matched])
    if here is SectionRole.SOLUTION:
        while matched and passages[matched - 1].headings == passages[matched].headings:
            matched -= 1
        return matched
    if here is SectionRole.CONTENT and passages[matched].headings:
        return matched
    nearby = range(matched, min(matched + _NEARBY, len(passages)))
    wanted = (SectionRole.SOLUTION, SectionRole.CAUSE, SectionRole.CONTENT)
    best_first = (at for each in wanted for at in nearby if role(passages[at]) is each)
    return next((at for at in best_first if _says_something(passages[at])), None)


def _says_something(passage: Passage) -> bool:
    return len(readable(_tidy(passage.text))) > len("None.")


def _has_steps(text: str) -> bool:
    return bool(_NUMBERED.search(text)) or has_bare_steps(text)


def _first_step(passages: Sequence[Passage], start: int) -> int:
    """A passage that opens with one more step belongs to the procedure before it."""
    here, before = passages[start], passages[max(start - 1, 0)]
    goes_on = before.headings == here.headings and opens_with_a_step(here.text)
    return start - 1 if start and goes_on and _has_steps(before.text) else start


def _step_sections(passages: Sequence[Passage], start: int) -> tuple[int, ...]:
    """The whole of a procedure whose steps are sections, if the passage is in one or opens it."""

    def is_step(at: int) -> bool:
        headings = passages[at].headings if 0 <= at < len(passages) else ()
        return bool(headings and _STEP_HEADING.match(headings[-1]) and headings[-1][-1] != "?")

    first = last = start if is_step(start) else start + 1
    if not is_step(first):
        return ()
    while is_step(first - 1):
        first -= 1
    while is_step(last + 1):
        last += 1
    return tuple(range(first, last + 1)) if last - first < _MAX_STEP_SECTIONS else ()


def _with_continuation(passages: Sequence[Passage], start: int) -> tuple[int, ...]:
    """Takes in the next passage when this one only leads up to it."""
    here, following = passages[start], passages[start + 1 : start + 2]
    if not following:
        return (start,)
    leads_up = here.text.rstrip("* ").endswith(":")
    steps_follow = _has_steps(following[0].text) and not _has_steps(here.text)
    if following[0].headings == here.headings:
        goes_on = _has_steps(here.text) and opens_with_a_step(following[0].text)
        return (start, start + 1) if leads_up or steps_follow or goes_on else (start,)
    return (start, start + 1) if steps_follow and _PROMISE.search(here.text) else (start,)


def best_rows(query: str, header: str, rows: Sequence[str]) -> list[str]:
    """The rows that match best. When nothing tells them apart, the reader gets them all."""
    scores = overlaps(query, [spelled_out(header, row) for row in rows])
    return [row for row, score in zip(rows, scores, strict=True) if score >= 0.7 * max(scores)]


# A passage is tidied to see whether it says anything, and again each time that it is quoted.
@lru_cache(maxsize=256)
def _tidy(text: str) -> str:
    """Without contents lists, pleasantries, empty bullets and runs of blank lines."""
    lines = []
    for line in _CONTENTS.sub("", text).split("\n"):
        if not _ITEM.match(line):
            for start, end in reversed(list(sentence_spans_within(line, (0, len(line))))):
                if is_filler(line[start:end]):
                    line = line[:start] + line[end:].lstrip()
        if line.strip() not in ("*", "-", "+", "•"):
            lines.append(line.rstrip())
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()
