"""Checks that what a reply says comes from the evidence that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from pydantic import JsonValue

from deskhand.domain.actions import Reply
from deskhand.domain.evidence import Evidence
from deskhand.handlers.verify.checks import Fault
from deskhand.handlers.verify.checks.wording import ExpectedWording
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.grounding.courtesy import courtesies
from deskhand.inference.grounding.tokens import blanked
from deskhand.inference.llm.assistant import Consultation
from deskhand.inference.onnx.entailment import Entailment
from deskhand.text.quantities import Quantity, find_quantities, is_money
from deskhand.text.sentences import sentence_spans
from deskhand.text.units import Measurement, measures

_MIN_ENTAILMENT = 0.5


def grounded(
    reply: Reply,
    sources: list[Evidence],
    wording: ExpectedWording,
    grounder: Grounder,
    llm: Consultation,
) -> Iterator[Fault]:
    if not (free := wording.free_text(reply)):
        return
    passages = [each.text for each in sources if each.kind == "doc"]
    if not wording.is_translation(reply):
        # The playbook's wording counts as a source, so that it may be rephrased.
        passages += wording.bodies_for(reply)
        records = [each.values for each in sources if each.kind != "doc"]
        trusted = [span for span in sentence_spans(reply.text) if span not in free]
        result = grounder.check(reply.text, [*passages, *records], trusted=trusted)
        yield from ((each.reason, each.span) for each in result.unsupported)
        if not result.grounded:
            return
    if llm.judge(" ".join(reply.text[slice(*span)] for span in free), passages) is False:
        yield "the language model judges it unsupported", (free[0][0], free[-1][1])


def entailed(reply: Reply, wording: ExpectedWording, entailment: Entailment) -> Iterator[Fault]:
    """A model's own words must be entailed, because `grounded` can miss a single wrong word."""
    if wording.is_translation(reply) or not (free := wording.free_text(reply)):
        return
    premise = " ".join(" ".join(wording.bodies_for(reply)).split())
    text = blanked(reply.text, courtesies(reply.text), " ")
    claims = {span: " ".join(text[slice(*span)].split()) for span in free}
    claims = {
        span: each
        for span, each in claims.items()
        if re.search(r"\w", each) and each not in premise
    }
    verdicts = entailment.judge([(premise, each) for each in claims.values()])
    for span, verdict in zip(claims, verdicts, strict=True):
        if verdict.entailed < _MIN_ENTAILMENT:
            yield "it does not follow from the evidence", span


def figures(reply: Reply, cited: list[Evidence], wording: ExpectedWording) -> Iterator[Fault]:
    # A signature's phone number, or "such as A-1234" in a question, has no evidence to come from.
    spans = sentence_spans(reply.text)
    boilerplate = [span for span in spans if wording.is_boilerplate(reply.text[slice(*span)])]
    if not (stated := find_quantities(blanked(reply.text, boilerplate, " "))):
        return
    known = KnownFigures(text for each in cited for text in _texts(each))
    for figure in stated:
        if figure not in known:
            written = reply.text[slice(*figure.span)]
            yield f"{written} is not in the evidence that it cites", figure.span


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
