"""Finds passages that repeat each other, and ones that contradict each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from deskhand.context.answers.answerer import Answerer, DocAnswer
from deskhand.context.conflict_resolution import Side
from deskhand.context.request import FetchResult
from deskhand.context.search.hits import Hit, id_of, text_of
from deskhand.context.search.terms import stems
from deskhand.domain.evidence import CandidateCause
from deskhand.domain.models import Encoder
from deskhand.inference.grounding.polarity import denials
from deskhand.inference.grounding.tokens import tokenize
from deskhand.text.markup.markdown import readable
from deskhand.text.quantities import Quantity, find_quantities
from deskhand.text.sentences import split_sentences
from deskhand.text.units import agree, dimension

_SHARED_BY_DUPLICATES = 0.9
_COMPARED_LENGTH = 10_000
_SAME_SUBJECT = 0.7
# Two sentences that both hold the question's words need to be less alike.
_SAME_SUBJECT_AS_ASKED = 0.5
_STATEMENTS_COMPARED = 8
_CONTRADICTS = 0.9
_MIN_SHARED_TERMS = 2
_MIN_SHARED_STEMS = 1 / 3


@dataclass(frozen=True)
class Statement:
    """A sentence or table row that gives a quantity."""

    text: str
    quantities: tuple[Quantity, ...]
    subject: str
    """The same words with the quantities left out."""


@dataclass(frozen=True)
class Disagreement:
    ours: Statement
    theirs: Statement
    rival: Hit


def without_duplicates(hits: Sequence[Hit], result: FetchResult) -> list[Hit]:
    """Only docs that the reader may see get here, so merging cannot widen an audience."""
    kept: list[Hit] = []
    for hit in hits:
        if twin := next((each for each in kept if repeats(each, hit)), None):
            result.note(id_of(hit), CandidateCause.DUPLICATE, f"repeats {id_of(twin)}", hit.score)
        else:
            kept.append(hit)
    return kept


def repeats(one: Hit, other: Hit) -> bool:
    """Sharing one passage is not enough: two articles may go on from it in different ways."""
    if not _nearly_same(text_of(one), text_of(other)):
        return False
    ours, theirs = ("\n".join(p.text for p in e.document.passages) for e in (one, other))
    is_same_doc = _nearly_same(ours[:_COMPARED_LENGTH], theirs[:_COMPARED_LENGTH])
    return is_same_doc and _values(text_of(one)) == _values(text_of(other))


def disagreements(
    question: str, answer: DocAnswer, others: Sequence[Hit], models: Answerer
) -> list[Side]:
    """Our doc and those that contradict the words that we would quote. Empty if none does."""
    if not (others := [each for each in others if each.is_related]):
        return []
    ours = _statements(answer.quote.text)[:_STATEMENTS_COMPARED]
    found = [e for rival in others if (e := _contradiction(question, ours, rival, models.encoder))]
    if found:
        statements = [found[0].ours, *(each.theirs for each in found)]
        docs, texts = [answer.hit, *(e.rival for e in found)], [e.text for e in statements]
        return list(zip(docs, texts, _positions(statements), strict=True))
    return _opposite_claims(question, answer, others, models)


def _opposite_claims(
    question: str, answer: DocAnswer, others: Sequence[Hit], models: Answerer
) -> list[Side]:
    """Where one doc affirms what was asked and another denies it."""
    asked = set(stems(question))
    claim = _claim_about(asked, answer.quote.text)
    asked_about = asked & set(stems(claim))
    if len(asked_about) < _MIN_SHARED_TERMS:
        return []
    rivals: list[Side] = []
    for rival in (each for each in others if asked_about <= set(stems(readable(text_of(each))))):
        theirs = _claim_about(asked_about, text_of(rival))
        if not asked_about <= set(stems(theirs)):
            continue
        if _is_denial(theirs) != _is_denial(claim) and _contradict(claim, theirs, models):
            rivals.append((rival, theirs, _is_denial(theirs)))
    return [(answer.hit, claim, _is_denial(claim)), *rivals] if rivals else []


def _claim_about(wanted: set[str], text: str) -> str:
    """The statement with the most of these stems."""
    claims = [each for each in map(readable, split_sentences(text)) if not each.endswith("?")]
    return max(claims, key=lambda claim: len(wanted & set(stems(claim))), default="")


def _is_denial(claim: str) -> bool:
    return any(denials(sentence.tokens) for sentence in tokenize(claim))


def _contradict(one: str, other: str, models: Answerer) -> bool:
    """The entailment model sees contradictions too readily, so the subject must be the same too."""
    ours, theirs = set(stems(one)), set(stems(other))
    if len(ours & theirs) < _MIN_SHARED_STEMS * len(ours | theirs):
        return False
    verdicts = models.entailment.judge([(one, other), (other, one)])
    return all(each.contradicted >= _CONTRADICTS for each in verdicts)


def _positions(statements: Sequence[Statement]) -> list[int]:
    """A number for each, which is the same for those that give the same quantities."""
    return [
        next(
            at
            for at, other in enumerate(statements)
            if not (_unmatched(each, other) or _unmatched(other, each))
        )
        for each in statements
    ]


def _contradiction(
    question: str, ours: Sequence[Statement], rival: Hit, encoder: Encoder
) -> Disagreement | None:
    for statement in ours:
        # "Express takes 2 days" does not contradict "standard takes 5" if express was asked about.
        asked_about = set(stems(question)) & set(stems(statement.subject))
        if asked_about.difference(stems(f"{_heading(rival)} {text_of(rival)}")):
            continue
        theirs = _statements(text_of(rival))[:_STATEMENTS_COMPARED]
        measured = _dimensions(statement.quantities)
        comparable = [each for each in theirs if measured & _dimensions(each.quantities)]
        if not comparable:
            continue
        vectors = encoder.encode([statement.subject, *(each.subject for each in comparable)])
        likeness = vectors[1:] @ vectors[0]
        closest = comparable[int(likeness.argmax())]
        both_speak_to_it = len(asked_about) > 1 and asked_about <= set(stems(closest.subject))
        enough = _SAME_SUBJECT_AS_ASKED if both_speak_to_it else _SAME_SUBJECT
        if likeness.max() >= enough and _differ(statement, closest):
            return Disagreement(statement, closest, rival)
    return None


def _differ(one: Statement, other: Statement) -> bool:
    """One that adds a figure, such as an exception, still agrees with one that lacks it."""
    return bool(_dimensions(_unmatched(one, other)) & _dimensions(_unmatched(other, one)))


def _unmatched(one: Statement, other: Statement) -> list[Quantity]:
    return [ours for ours in one.quantities if not any(agree(ours, x) for x in other.quantities)]


def _dimensions(quantities: Sequence[Quantity]) -> set[str | None]:
    return {dimension(each.unit) for each in quantities}


def _heading(hit: Hit) -> str:
    return " ".join([hit.document.info.title, *hit.document.passages[hit.passage].headings])


@lru_cache(maxsize=1024)
def _statements(text: str) -> tuple[Statement, ...]:
    statements = []
    for sentence in map(readable, split_sentences(text)):
        if measured := [figure for figure in find_quantities(sentence) if figure.unit]:
            statements.append(Statement(sentence, tuple(measured), _without(sentence, measured)))
    return tuple(statements)


def _without(sentence: str, measured: Sequence[Quantity]) -> str:
    for figure in reversed(measured):
        sentence = sentence[: figure.span[0]] + sentence[figure.span[1] :]
    return " ".join(sentence.split())


def _nearly_same(one: str, other: str) -> bool:
    ours, theirs = _shingles(one), _shingles(other)
    # Their sizes alone rule out most pairs.
    if min(len(ours), len(theirs)) / (max(len(ours), len(theirs)) or 1) < _SHARED_BY_DUPLICATES:
        return False
    shared = len(ours & theirs)
    return shared / (len(ours) + len(theirs) - shared) >= _SHARED_BY_DUPLICATES


@lru_cache(maxsize=256)
def _shingles(text: str) -> frozenset[tuple[str, str]]:
    words = ["", *text.casefold().split()]
    return frozenset(pairwise(words))


def _values(text: str) -> set[tuple[str, str | None]]:
    return {(figure.value, figure.unit) for figure in find_quantities(text)}
