"""Finds passages that repeat each other, and ones that give different values for one thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from deskhand.context.search.hits import Hit, text_of
from deskhand.context.search.terms import stems
from deskhand.domain.models import Encoder
from deskhand.text.markup.markdown import readable
from deskhand.text.quantities import Quantity, find_quantities
from deskhand.text.sentences import split_sentences
from deskhand.text.units import agree, dimension

_SHARED_BY_DUPLICATES = 0.9
_SAME_SUBJECT = 0.7
# Two sentences that both hold the question's words need to be less alike.
_SAME_SUBJECT_AS_ASKED = 0.5
_STATEMENTS_COMPARED = 8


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


def repeats(one: Hit, other: Hit) -> bool:
    ours, theirs = _shingles(text_of(one)), _shingles(text_of(other))
    if len(ours & theirs) < _SHARED_BY_DUPLICATES * len(ours | theirs):
        return False
    return _values(text_of(one)) == _values(text_of(other))


def disagreements(
    question: str, quoted: str, others: Sequence[Hit], encoder: Encoder
) -> list[Disagreement]:
    """Where other docs contradict the words that we would quote."""
    ours = _statements(quoted)[:_STATEMENTS_COMPARED]
    found = (_contradiction(question, ours, rival, encoder) for rival in others if ours)
    return [each for each in found if each]


def positions(statements: Sequence[Statement]) -> list[int]:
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
    theirs = _statements(text_of(rival))[:_STATEMENTS_COMPARED]
    their_words = set(stems(f"{_heading(rival)} {text_of(rival)}"))
    for statement in ours:
        # "Express takes 2 days" does not contradict "standard takes 5" if express was asked about.
        asked_about = set(stems(question)) & set(stems(statement.subject))
        measured = _dimensions(statement.quantities)
        comparable = [each for each in theirs if measured & _dimensions(each.quantities)]
        if not comparable or asked_about - their_words:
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


@lru_cache(maxsize=1024)
def _shingles(text: str) -> frozenset[tuple[str, str]]:
    words = ["", *text.casefold().split()]
    return frozenset(pairwise(words))


def _values(text: str) -> set[tuple[str, str | None]]:
    return {(figure.value, figure.unit) for figure in find_quantities(text)}
