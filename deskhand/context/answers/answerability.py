"""Judges whether the best doc answers a question, and picks the words that do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from deskhand.context.answers.question_types import misses_the_point
from deskhand.context.answers.quotes import overlaps, quote
from deskhand.context.search.hits import Hit
from deskhand.context.search.scoring import SHORT_QUESTION, lexical_weight, short_pair
from deskhand.context.search.section_roles import SectionRole, role
from deskhand.context.search.terms import identifiers, stems, terms
from deskhand.domain.documents import Passage
from deskhand.domain.models import Encoder, Reranker
from deskhand.text.markup.markdown import clip, readable, spelled_out, table
from deskhand.text.quantities import find_quantities

ANSWER_THRESHOLD = 0.7

_NEARBY = 8
_MAX_PASSAGES_READ = 3
_UNRELATED = 0.25
# The lead over the next doc that multiplies the odds of being the right one by e. Scores spread
# further as words count for more.
_LEAD_UNIT, _LEAD_UNIT_FOR_WORDS = 0.031, 0.033
# With this, a doc reaches the threshold when its odds against all its rivals are nine to one.
_RIVAL_WEIGHT = 4
# The reranker's log-odds for a passage that has next to nothing to do with the question.
_POOR_RELEVANCE = -5


@dataclass(frozen=True)
class DocAnswer:
    hit: Hit
    passages: tuple[int, ...]
    text: str
    confidence: float


def find_answer(
    query: str, hits: Sequence[Hit], encoder: Encoder, reranker: Reranker
) -> DocAnswer | None:
    """The first hit's answer. It must both answer the question and stand out from its rivals.

    The first test is absolute and does the work among a few docs, where every doc stands out. The
    second does the work among thousands, where several always look relevant.
    """
    if not hits or not stems(query) or hits[0].similarity < _UNRELATED:
        return None
    hit = hits[0]
    chance_of_being_best = _chance_of_being_best(query, hits)
    # Skip the reranker when its score could not lift the confidence to the threshold.
    if chance_of_being_best >= ANSWER_THRESHOLD:
        matched, relevance = _read(query, hit, reranker)
    else:
        matched, relevance = _skim(query, hit, encoder), None
    found = quote(query, hit.document.passages, matched)
    if found is None:
        return None
    confidence = min(chance_of_being_best, _logistic(_answer_odds(query, hit, relevance)))
    title = hit.document.info.title
    sources = [hit.document.passages[at] for at in (matched, *found.passages)]
    if len(query) <= SHORT_QUESTION and misses_the_point(query, found.text, title, sources):
        confidence = min(confidence, _logistic(0))
    return DocAnswer(
        replace(hit, passage=found.passages[0]), found.passages, found.text, confidence
    )


def _chance_of_being_best(query: str, hits: Sequence[Hit]) -> float:
    unit = _LEAD_UNIT + _LEAD_UNIT_FOR_WORDS * lexical_weight(len(set(terms(query))))
    leads = (max(hits[0].score - hit.score, -1.0) for hit in hits[1:])
    return 1 / (1 + _RIVAL_WEIGHT * sum(math.exp(-lead / unit) for lead in leads))


def _answer_odds(query: str, hit: Hit, relevance: float | None) -> float:
    odds = 6 * (hit.similarity - 0.55) + 3 * (min(hit.overlap, 1.0) - 0.4)
    if relevance is not None:
        odds += 0.3 * relevance + 0.5
    if len(stems(query)) < 2:
        odds = min(odds, 0.0)  # One word names a topic and asks nothing.
    return min(odds, 0.0) if _names_another_code(query, hit) else odds


def _names_another_code(query: str, hit: Hit) -> bool:
    """To the models, E-099 reads just like E-010. Long tickets hold many incidental codes."""
    asked = {code for code in identifiers(query) if code[1].isalpha()}
    if not asked or len(query) > SHORT_QUESTION:
        return False
    nearby = (hit.document.passages[at] for at in _nearby(hit))
    text = " ".join([hit.document.info.title, *(_with_heading(passage) for passage in nearby)])
    held = {code for code in identifiers(text) if code[1].isalpha()}
    return not asked & held and bool({code[:2] for code in asked} & {code[:2] for code in held})


def _read(query: str, hit: Hit, reranker: Reranker) -> tuple[int, float | None]:
    """The passage most like the question, and the reranker's log-odds for it if they matter."""
    passages, likely = hit.document.passages, _likely(query, hit)[:_MAX_PASSAGES_READ]
    is_clear = _logistic(_answer_odds(query, hit, _POOR_RELEVANCE)) >= ANSWER_THRESHOLD
    if len(query) > SHORT_QUESTION:
        pair = short_pair(query, hit.document, hit.passage)
        return likely[0], None if is_clear else float(reranker.score([pair])[0])
    if is_clear and len({quote(query, passages, at) for at in likely}) == 1:
        return likely[0], None
    odds = reranker.score([(query, _for_reading(query, hit, at)) for at in likely])
    return likely[int(odds.argmax())], float(odds.max())


def _skim(query: str, hit: Hit, encoder: Encoder) -> int:
    """The passage most like the question, in a doc that does not stand out.

    It matters only by a quantity that a rival contradicts, since that rival may then be ruled out.
    """
    passages, likely = hit.document.passages, _likely(query, hit)[:_MAX_PASSAGES_READ]
    if len(query) > SHORT_QUESTION or len(likely) == 1 or hit.is_unrelated:
        return likely[0]
    if not any(figure.unit for at in likely for figure in find_quantities(passages[at].text)):
        return likely[0]
    vectors = encoder.encode([query, *(_for_reading(query, hit, at) for at in likely)])
    return likely[int((vectors[1:] @ vectors[0]).argmax())]


def _nearby(hit: Hit) -> range:
    return range(max(hit.passage - 2, 0), min(hit.passage + _NEARBY, len(hit.document.passages)))


def _likely(query: str, hit: Hit) -> list[int]:
    if "question" in hit.views:
        return [hit.passage]
    passages = hit.document.passages
    nearby = [at for at in _nearby(hit) if role(passages[at]) is not SectionRole.BOILERPLATE]
    texts = [readable(_with_heading(passages[at])) for at in nearby]
    scores = dict(zip(nearby, overlaps(query, texts), strict=True))
    return sorted(nearby, key=lambda at: (-scores[at], abs(at - hit.passage))) or [hit.passage]


def _with_heading(passage: Passage) -> str:
    return " ".join([*passage.headings[-1:], passage.text])


def _for_reading(query: str, hit: Hit, position: int) -> str:
    title, passage = hit.document.info.title, hit.document.passages[position]
    text = passage.text
    if parsed := table(text):
        rows = [spelled_out(parsed[0], row) for row in parsed[1]]
        scores = overlaps(query, rows)
        text = rows[scores.index(max(scores))]
    return clip(readable(". ".join(dict.fromkeys([title, *passage.headings[-1:], text]))), 500)


def _logistic(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
