"""Picks the sentences, steps or table rows that an agent would quote from a doc."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.context.answers.question_types import asks_how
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

_QUOTE_LENGTH = 700
_MAX_STEP_SECTIONS = 12
_NEARBY = 10
_NUMBERED = re.compile(r"^ {0,3}(?:\d{1,2}[.)] |\W{0,2}Step \d)", re.MULTILINE)
_STEP_HEADING = re.compile(r"(?:step \d+\b|\d+[.)] )", re.IGNORECASE)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s")
_LEAD_IN = re.compile(r"^To [^\n]{3,120}:$", re.MULTILINE)
_DANGLING = re.compile(r"(?:\n\n(?:Important|Notes?|Tips?):)?\n{1,2}[^\n]{0,300}:\Z")
_PROMISE = re.compile(r"\b(?:steps|instructions) below\b")
_CONTENTS = re.compile(
    r"^\W{0,2}(?:in this (?:article|guide)(?:[^\n:]{0,12} learn[^\n:]{0,30})?|on this page"
    r"|(?:table of )?contents|jump to|learn more about[^\n:]{0,60}):\W{0,2}"
    r"\n{1,2}[^\n]+(?:\n *(?:[-*+•]|\d+[.)]) [^\n]+)*",
    re.IGNORECASE | re.MULTILINE,
)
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
    start = _first_step(passages, _procedure_asked_for(query, passages, start))
    if steps := _step_sections(passages, start):
        return Quote(steps, "\n\n".join(_tidy(passages[at].text) for at in steps))
    passage = passages[start]
    if parsed := table(passage.text):
        return Quote((start,), _rows(query, *parsed))
    positions = _with_continuation(passages, start)
    text = "\n\n".join(passages[at].text for at in positions)
    whole = len(positions) > 1 or _has_steps(text) or "```" in text
    text = _tidy(text)
    if not whole:
        text = _excerpt(query, text, from_the_top=role(passage) is SectionRole.SOLUTION)
    text = _DANGLING.sub("", text)
    return Quote(positions, text) if text else None


def _answering(passages: Sequence[Passage], matched: int) -> int | None:
    """A question is most like the doc's account of the problem, but the cure comes after it."""
    here = role(passages[matched])
    if here is SectionRole.SOLUTION:
        while matched and passages[matched - 1].headings == passages[matched].headings:
            matched -= 1
        return matched
    if here is SectionRole.CONTENT and passages[matched].headings:
        return matched
    nearby = range(matched, min(matched + _NEARBY, len(passages)))
    usable = [at for at in nearby if len(readable(_tidy(passages[at].text))) > len("None.")]
    wanted = (SectionRole.SOLUTION, SectionRole.CAUSE, SectionRole.CONTENT)
    return next((at for each in wanted for at in usable if role(passages[at]) is each), None)


def _has_steps(text: str) -> bool:
    return bool(_NUMBERED.search(text)) or has_bare_steps(text)


def _procedure_asked_for(query: str, passages: Sequence[Passage], start: int) -> int:
    """Whoever asks how wants the steps, not the doc's opening or an FAQ on a side issue."""
    here = passages[start]
    heading = "".join(here.headings[-1:])
    opening = not start and not _has_steps(_tidy(here.text))
    side_issue = heading.endswith("?") and not asks_how(heading)
    if role(here) is not SectionRole.CONTENT or not (opening or side_issue) or not asks_how(query):
        return start
    around = range(max(start - _NEARBY, 0), min(start + _NEARBY, len(passages)))
    labels = {at: label for at in around if at != start and (label := _purpose(passages[at]))}
    *scores, to_beat = overlaps(query, [*labels.values(), heading if side_issue else ""])
    if not any(scores) or max(scores) < to_beat:
        return start
    return list(labels)[scores.index(max(scores))]


def _first_step(passages: Sequence[Passage], start: int) -> int:
    """A passage that opens with one more step belongs to the procedure before it."""
    here, before = passages[start], passages[max(start - 1, 0)]
    goes_on = before.headings == here.headings and opens_with_a_step(here.text)
    return start - 1 if start and goes_on and _has_steps(before.text) else start


def _purpose(passage: Passage) -> str:
    """What a procedure says that it is for. Empty if the passage is not one."""
    if role(passage) is not SectionRole.CONTENT or not _has_steps(_tidy(passage.text)):
        return ""
    return " ".join([*passage.headings[-1:], *_LEAD_IN.findall(passage.text)])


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


def _rows(query: str, header: str, rows: Sequence[str]) -> str:
    """The rows that match best. When nothing tells them apart, the reader gets them all."""
    scores = overlaps(query, [spelled_out(header, row) for row in rows])
    best = [row for row, score in zip(rows, scores, strict=True) if score >= 0.7 * max(scores)]
    return "\n".join([header, *best])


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
        spans.extend(sentence_spans_within(text, line.span()))
    return spans
