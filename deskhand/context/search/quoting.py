"""Picks the sentences, steps or table rows that an agent would quote from a doc."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.context.search.prose import readable, sentence_spans, spelled_out, table
from deskhand.context.search.roles import Role, is_filler, role
from deskhand.context.search.terms import terms
from deskhand.domain.documents import Passage

_QUOTE_LENGTH = 700
_MOST_STEP_SECTIONS = 12
_NUMBERED = re.compile(r"^ {0,3}(?:\d{1,2}[.)] |\W{0,2}Step \d)", re.MULTILINE)
_STEP_HEADING = re.compile(r"(?:step \d+\b|\d+[.)] )", re.IGNORECASE)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s")
_LEAD_IN = re.compile(r"\bTo [a-z][^.:\n]{3,120}:[ \t]*\n\s*")
_PARAGRAPH_END = re.compile(rf"\n\n|(?<=[a-z)]\.)(?=[A-Z][a-z]+ )|{_LEAD_IN.pattern}")
_LINE = re.compile(r"[^\n]+")
_BLANK_LINES = re.compile(r"\n\s*\n")


@dataclass(frozen=True)
class Quote:
    passages: tuple[int, ...]
    text: str


def overlaps(query: str, texts: Sequence[str]) -> list[float]:
    """How much of the query each text holds. A term that they all hold counts for little."""
    wanted = dict.fromkeys(terms(query))
    held = [sorted(wanted.keys() & terms(text)) for text in texts]
    spread = Counter(term for each in held for term in each)
    return [sum(math.log((len(texts) + 1) / spread[term]) for term in each) for each in held]


def quote(query: str, passages: Sequence[Passage], matched: int) -> Quote | None:
    """The answer, given the passage that is most like the question."""
    start = _answering(passages, matched)
    if start is None:
        return None
    if steps := _step_sections(passages, start):
        return Quote(steps, "\n\n".join(_tidy(passages[at].text) for at in steps))
    passage = passages[start]
    if parsed := table(passage.text):
        return Quote((start,), _rows(query, *parsed))
    if procedure := _unnumbered_steps(query, passages, start):
        return procedure
    positions = _with_continuation(passages, start)
    text = "\n\n".join(passages[at].text for at in positions)
    whole = len(positions) > 1 or _NUMBERED.search(text) or "```" in text
    text = _tidy(text)
    if not whole:
        text = _excerpt(query, text, from_the_top=role(passage) is Role.SOLUTION)
    return Quote(positions, text) if text else None


def _answering(passages: Sequence[Passage], matched: int) -> int | None:
    """A question is most like the doc's account of the problem, but the cure comes after it."""
    here = role(passages[matched])
    if here is Role.SOLUTION:
        while matched and passages[matched - 1].headings == passages[matched].headings:
            matched -= 1
        return matched
    if here is Role.CONTENT and passages[matched].headings:
        return matched
    nearby = range(matched, min(matched + 10, len(passages)))
    usable = [at for at in nearby if len(readable(_tidy(passages[at].text))) > len("None.")]
    wanted = (Role.SOLUTION, Role.CAUSE, Role.CONTENT)
    return next((at for each in wanted for at in usable if role(passages[at]) is each), None)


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
    return tuple(range(first, last + 1)) if last - first < _MOST_STEP_SECTIONS else ()


def _unnumbered_steps(query: str, passages: Sequence[Passage], start: int) -> Quote | None:
    """Steps that lost their numbers in conversion still follow a line like "To add a user:"."""
    here = passages[start]
    around = range(max(start - 1, 0), min(start + 3, len(passages)))
    positions = tuple(at for at in around if passages[at].headings == here.headings)
    text = "\n".join(passages[at].text for at in positions)
    if role(here) is not Role.CONTENT or len(text) <= _QUOTE_LENGTH or _NUMBERED.search(text):
        return None
    leads = list(_LEAD_IN.finditer(text))
    scores = overlaps(query, [lead[0] for lead in leads])
    if not any(scores):
        return None
    lead = leads[scores.index(max(scores))]
    end = _PARAGRAPH_END.search(text, lead.end())
    return Quote(positions, _tidy(text[lead.start() : end.start() if end else None]))


def _with_continuation(passages: Sequence[Passage], start: int) -> tuple[int, ...]:
    """Takes in the next passage of the section when this one only leads up to it."""
    here, following = passages[start], passages[start + 1 : start + 2]
    if not following or following[0].headings != here.headings:
        return (start,)
    leads_up = here.text.rstrip("* ").endswith(":")
    steps_follow = _NUMBERED.search(following[0].text) and not _NUMBERED.search(here.text)
    return (start, start + 1) if leads_up or steps_follow else (start,)


def _rows(query: str, header: str, rows: Sequence[str]) -> str:
    """The rows that match best. When nothing tells them apart, the reader gets them all."""
    scores = overlaps(query, [spelled_out(header, row) for row in rows])
    best = [row for row, score in zip(rows, scores, strict=True) if score >= 0.7 * max(scores)]
    return "\n".join([header, *best])


def _tidy(text: str) -> str:
    """Without pleasantries, empty bullets and runs of blank lines."""
    lines = []
    for line in text.split("\n"):
        if not _ITEM.match(line):
            for start, end in reversed(list(sentence_spans(line, (0, len(line))))):
                if is_filler(line[start:end]):
                    line = line[:start] + line[end:].lstrip()
        if line.strip() not in ("*", "-", "+", "•"):
            lines.append(line.rstrip())
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()


def _excerpt(query: str, text: str, from_the_top: bool) -> str:
    """A run of whole sentences from the best match on, never stopping inside a list."""
    if len(text) <= _QUOTE_LENGTH:
        return text
    spans = _statements(text)
    scores = overlaps(query, [readable(text[start:end]) for start, end in spans])
    first = 0 if from_the_top else scores.index(max(scores))
    last = first
    while last + 1 < len(spans) and spans[last][1] - spans[first][0] < _QUOTE_LENGTH:
        last += 1
    # What comes before may hold the condition, or what "this" and "it" stand for.
    while first and spans[last][1] - spans[first - 1][0] <= _QUOTE_LENGTH:
        first -= 1
    return text[spans[first][0] : spans[last][1]]


def _statements(text: str) -> list[tuple[int, int]]:
    """Sentences, where a list or a run of lines after a colon counts as one with its lead-in."""
    spans: list[tuple[int, int]] = []
    listing = False
    for line in _LINE.finditer(text):
        after_gap = text[max(line.start() - 2, 0) : line.start()] == "\n\n"
        if spans:
            before = text[spans[-1][1] - 1]
            listing = before == ":" or bool(_ITEM.match(line[0])) or (listing and not after_gap)
            wrapped = not after_gap and before not in ".!?"
            if listing or wrapped:
                spans[-1] = (spans[-1][0], line.end())
                continue
        spans.extend(sentence_spans(text, line.span()))
    return spans
