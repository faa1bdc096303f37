"""Checks that what a reply says comes from the evidence that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain

from pydantic import JsonValue

from deskhand.domain.actions import Reply
from deskhand.domain.evidence import Evidence
from deskhand.domain.models import Encoder
from deskhand.handlers.verify.checks import Fault
from deskhand.handlers.verify.checks.wording import ExpectedWording
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.grounding.courtesy import courtesies
from deskhand.inference.grounding.premises import Premises
from deskhand.inference.grounding.sources import SourceItem, Sources
from deskhand.inference.grounding.tokens import blanked, tokenize
from deskhand.inference.llm.assistant import LlmSession
from deskhand.inference.onnx.entailment import Entailment
from deskhand.text.quantities import Quantity, find_quantities, is_money
from deskhand.text.sentences import sentence_spans, split_sentences
from deskhand.text.spans import Span
from deskhand.text.units import Measurement, measures

_MIN_ENTAILMENT = 0.5


def grounded(
    reply: Reply,
    sources: list[Evidence],
    wording: ExpectedWording,
    grounder: Grounder,
    llm: LlmSession,
) -> Iterator[Fault]:
    free, cited = wording.free_text(reply), wording.cited_sentences(reply)
    if not (free or cited):
        return
    passages = [each.text for each in sources if each.kind == "doc"]
    groups: list[tuple[list[Span], list[SourceItem]]] = [
        (spans, [*texts]) for texts, spans in _by_passages(reply, cited).items()
    ]
    if not wording.is_translation(reply):
        # The playbook's wording counts as a source, so that it may be rephrased.
        passages += wording.bodies_for(reply)
        records = [each.values for each in sources if each.kind != "doc"]
        if uncited := [span for span in free if span not in cited]:
            groups.append((uncited, [*passages, *records]))
    faults: list[Fault] = []
    for spans, evidence in groups:
        trusted = [span for span in sentence_spans(reply.text) if span not in spans]
        result = grounder.check(reply.text, evidence, trusted=trusted)
        faults += [(each.reason, each.span) for each in result.unsupported]
    yield from faults
    written = " ".join(reply.text[slice(*span)] for span in free)
    if free and not faults and llm.judge(written, passages) is False:
        yield "the language model judges it unsupported", (free[0][0], free[-1][1])


def _by_passages(
    reply: Reply, cited: Mapping[Span, list[Evidence]]
) -> dict[tuple[str, ...], list[Span]]:
    """The sentences by the texts that they cite, less those that are copied whole from there."""
    groups = defaultdict(list)
    for span, passages in cited.items():
        if not any(reply.text[slice(*span)] in split_sentences(each.text) for each in passages):
            groups[tuple(t for each in passages for t in (each.text, each.title))].append(span)
    return groups


def entailed(
    reply: Reply, wording: ExpectedWording, entailment: Entailment, encoder: Encoder
) -> Iterator[Fault]:
    """A model's own words must be entailed, because `grounded` can miss a single wrong word."""
    cited = wording.cited_sentences(reply)
    free = [] if wording.is_translation(reply) else wording.free_text(reply)
    if not (cited or free):
        return
    passages = dict.fromkeys(each.text for each in chain(*cited.values()))
    whole = " ".join([*wording.bodies_for(reply), *passages])
    text, pairs = blanked(reply.text, courtesies(reply.text), " "), {}
    for span in sorted({*free, *cited}):
        source = " ".join(each.text for each in cited[span]) if span in cited else whole
        premise, claim = " ".join(source.split()), " ".join(text[slice(*span)].split())
        if re.search(r"\w", claim) and claim not in premise:
            pairs[span] = _support(claim, cited[span], encoder) if span in cited else premise, claim
    for span, verdict in zip(pairs, entailment.judge(list(pairs.values())), strict=True):
        if verdict.entailed < _MIN_ENTAILMENT:
            yield "it does not follow from the evidence", span


def _support(claim: str, passages: Iterable[Evidence], encoder: Encoder) -> str:
    """The few sentences that bear on the claim. On a whole passage, the model errs both ways."""
    premises = Premises(Sources([each.text for each in passages]), encoder)
    found = (premises.of(sentence) for sentence in tokenize(claim))
    return " ".join(each.narrow or each.wide for each in found)


def figures(reply: Reply, cited: list[Evidence], wording: ExpectedWording) -> Iterator[Fault]:
    # A signature's phone number, or "such as A-1234" in a question, has no evidence to come from.
    spans = sentence_spans(reply.text)
    boilerplate = [span for span in spans if wording.is_boilerplate(reply.text[slice(*span)])]
    if not (stated := find_quantities(blanked(reply.text, boilerplate, " "))):
        return
    whole = KnownFigures([*wording.echoed, *(text for each in cited for text in _texts(each))])
    own = {span: _figures_in(each) for span, each in wording.cited_sentences(reply).items()}
    for figure in stated:
        around = (known for (start, end), known in own.items() if start <= figure.span[0] < end)
        if figure not in next(around, whole):
            written = reply.text[slice(*figure.span)]
            yield f"{written} is not in the evidence that it cites", figure.span


def _figures_in(sources: Iterable[Evidence]) -> "KnownFigures":
    return KnownFigures(text for each in sources for text in _texts(each))


class KnownFigures:
    def __init__(self, texts: Iterable[str]) -> None:
        self._units: dict[tuple[str, str], set[str | None]] = defaultdict(set)
        self._words: set[str] = set()
        self._measures: set[Measurement] = set()
        for text in texts:
            self._words.update(text.upper().split())
            for figure in find_quantities(text):
                self._units[figure.kind, figure.value].add(figure.unit)
                self._measures.update(measures(figure))
                if figure.kind == "date":
                    self._add_parts_of(figure.value)

    def __contains__(self, figure: Quantity) -> bool:
        units = self._units.get((figure.kind, figure.value), set())
        if figure.unit is None or figure.unit in units:
            return bool(units)
        # A record keeps an amount and its currency in separate columns.
        if is_money(figure.unit):
            return None in units and figure.unit in self._words
        return units == {None} or not self._measures.isdisjoint(measures(figure))

    def _add_parts_of(self, date: str) -> None:
        year, month, day = date.split("-")
        self._units["date", f"-{month}-{day}"].add(None)
        self._units["number", year].add(None)


def _texts(evidence: Evidence) -> Iterator[str]:
    if evidence.kind == "doc":
        yield from (evidence.title, evidence.text, evidence.url or "", evidence.source_id)
    elif evidence.kind != "fact" or "value" in evidence.values:
        yield from _leaves(evidence.values, evidence.need)


def _leaves(value: JsonValue, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{name}_{key}")
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, name)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        # A name such as days_since_delivery gives its number a unit.
        number = format(Decimal(str(value)), "f")
        yield from (f"{number} {word}" for word in re.findall("[a-z]+", name))
    elif value is not None:
        yield str(value)
