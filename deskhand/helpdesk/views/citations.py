"""Ties each sentence of a reply to the words and values of the evidence that it comes from.

This only guides a reviewer's eye. Whether a sentence is supported is for the checks to say.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from deskhand.context.search.terms import stems
from deskhand.domain.actions import Failure
from deskhand.domain.evidence import Evidence
from deskhand.domain.payloads import Context
from deskhand.helpdesk.views import formatting
from deskhand.text.markup.markdown import sentence_places
from deskhand.text.quantities import find_quantities
from deskhand.text.spans import Span

_LEAST_SHARED_STEMS = 3
_SHORTEST_NAMED_VALUE = 3
# A longer text was pasted in, and comparing each of its sentences would hold up the page.
_MOST_SENTENCES = 200


@dataclass(frozen=True)
class Piece:
    """A doc's sentence, with the space that follows it, or one of a record's values."""

    id: str
    text: str
    name: str | None = None


@dataclass(frozen=True)
class EvidenceView:
    evidence: Evidence
    pieces: list[Piece]
    is_cited: bool


@dataclass(frozen=True)
class Stretch:
    text: str
    is_at_fault: bool


@dataclass(frozen=True)
class CitedSentence:
    """With no `sources`, it is the template's own wording, or the space between two sentences."""

    stretches: list[Stretch]
    sources: list[str]


def evidence_views(context: Context | None, citations: Sequence[str]) -> list[EvidenceView]:
    """The cited ones come first, in the order cited."""
    if context is None:
        return []
    found = [each for findings in context.findings for each in findings.evidence]
    distinct = {
        (each.source_id, each.text): each for each in (*found, context.profile.record) if each
    }
    places = {id: place for place, id in enumerate(citations)}
    ordered = sorted(distinct.values(), key=lambda each: places.get(each.source_id, len(places)))
    ids = (f"piece-{number}" for number in count())
    return [EvidenceView(each, _pieces(each, ids), each.source_id in places) for each in ordered]


def annotated(
    text: str, exhibits: Sequence[EvidenceView], faults: Iterable[Failure]
) -> list[CitedSentence]:
    cited = [each for each in exhibits if each.is_cited]
    spans = [each.span for each in faults if each.span]
    said = list(sentence_places(text))[:_MOST_SENTENCES]
    return [
        CitedSentence(
            _stretches(text, span, spans),
            _sources(text[slice(*span)], cited) if span in said else [],
        )
        for span in _cut((0, len(text)), said)
    ]


def _pieces(evidence: Evidence, ids: Iterator[str]) -> list[Piece]:
    text = evidence.text
    starts = [(start, start) for start, _ in sentence_places(text)]
    pieces = [Piece(next(ids), text[slice(*span)]) for span in _cut((0, len(text)), starts)]
    return pieces + [
        Piece(
            next(ids), formatting.value(value), evidence.need if evidence.kind == "fact" else name
        )
        for name, value in evidence.values.items()
    ]


def _cut(whole: Span, spans: Iterable[Span]) -> list[Span]:
    inner = {edge for span in spans for edge in span if whole[0] < edge < whole[1]}
    return list(pairwise(sorted({*whole, *inner})))


def _stretches(text: str, whole: Span, faults: Sequence[Span]) -> list[Stretch]:
    return [
        Stretch(text[start:end], any(first <= start < last for first, last in faults))
        for start, end in _cut(whole, faults)
    ]


def _sources(sentence: str, exhibits: Sequence[EvidenceView]) -> list[str]:
    pieces = [piece for each in exhibits for piece in each.pieces]
    stated = {figure.value for figure in find_quantities(sentence)}
    values = [each for each in pieces if each.name and _is_stated(each.text, sentence, stated)]
    nearest = _nearest(sentence, stated, [each for each in pieces if not each.name])
    return [each.id for each in (*nearest, *values)]


def _is_stated(value: str, sentence: str, stated: set[str]) -> bool:
    if found := find_quantities(value):
        return found[0].value in stated
    if len(value) < _SHORTEST_NAMED_VALUE or value in ("yes", "none"):
        return False
    return re.search(rf"(?<!\w){re.escape(value)}(?!\w)", sentence, re.IGNORECASE) is not None


def _nearest(sentence: str, stated: set[str], pieces: Sequence[Piece]) -> list[Piece]:
    """A shared number says more than a shared word, and a quotation says most."""
    words = set(stems(sentence))

    def likeness(piece: Piece) -> int:
        is_quoted = len(words) > 1 and " ".join(sentence.split()) in " ".join(piece.text.split())
        shared = len(stated & {figure.value for figure in find_quantities(piece.text)})
        return len(words.intersection(stems(piece.text))) + shared + is_quoted * len(words)

    best = max(pieces, key=likeness, default=None)
    return [best] if best and likeness(best) >= _LEAST_SHARED_STEMS else []
