"""The grounding check: exact signals first, and the entailment model only if it can matter."""

from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.domain.errors import InputError
from deskhand.domain.models import Encoder
from deskhand.inference.grounding.altered_quotes import retouchings
from deskhand.inference.grounding.attributes import Attributes
from deskhand.inference.grounding.courtesy import courtesies
from deskhand.inference.grounding.findings import BLOCKING, Doubt, combined
from deskhand.inference.grounding.novel_words import NovelWords
from deskhand.inference.grounding.paraphrase import Paraphrase
from deskhand.inference.grounding.polarity import cut_fault, reversals
from deskhand.inference.grounding.schedules import schedule_doubts
from deskhand.inference.grounding.sources import SourceItem, Sources
from deskhand.inference.grounding.tokens import Sentence, blanked, read
from deskhand.inference.grounding.unit_conversion import Converter
from deskhand.inference.grounding.values import ValueChecker
from deskhand.inference.onnx.entailment import Entailment
from deskhand.text.spans import Span

MAX_REPLY_LENGTH = 30_000
MAX_QUESTION_LENGTH = 100_000


@dataclass(frozen=True)
class Unsupported:
    text: str
    span: Span
    reason: str


@dataclass(frozen=True)
class Grounding:
    grounded: bool
    risk: float
    """From 0 to 1; a reply is grounded below 0.5. It ranks replies, and is no probability."""
    unsupported: tuple[Unsupported, ...]
    """In reading order, and empty exactly when the reply is grounded."""


class Grounder:
    def __init__(self, encoder: Encoder, entailment: Entailment | None) -> None:
        self._encoder, self._entailment = encoder, entailment

    def check(
        self,
        reply: str,
        evidence: Sequence[SourceItem],
        question: str | None = None,
        *,
        trusted: Sequence[Span] = (),
    ) -> Grounding:
        """`trusted` spans are left alone. Input past a limit raises InputError."""
        _check_length("reply", reply, MAX_REPLY_LENGTH)
        _check_length("question", question or "", MAX_QUESTION_LENGTH)
        sources, asked = Sources(evidence), read(question or "")
        text, converter = blanked(reply, trusted), Converter(sources)
        # Figures are checked in courtesies too: "call us on ..." can hold a wrong number.
        doubts = list(ValueChecker(sources, asked).doubts(converter.converted(read(text)), reply))
        attributes, schedules = Attributes(sources), sources.schedules
        wording, paraphrases = NovelWords(sources, asked, self._encoder), []
        for claim in converter.converted(read(blanked(text, courtesies(text)))):
            cuts = _cuts(claim, sources)
            if cuts is not None:
                doubts += cuts
                continue
            doubts += retouchings(claim, sources, reply)
            doubts += reversals(claim, sources)
            doubts += attributes.doubts(claim)
            doubts += schedule_doubts(claim, schedules)
            paraphrase = wording.paraphrase(claim, reply, polarity_known=attributes.covers(claim))
            if not paraphrase.is_empty:
                paraphrases.append(paraphrase)
        doubts += self._weigh(paraphrases, doubts)
        return _result(reply, doubts)

    def _weigh(self, paraphrases: Sequence[Paraphrase], known: Sequence[Doubt]) -> list[Doubt]:
        """The most doubtful first, so that a reply that must fail costs few model calls."""
        ordered = sorted(paraphrases, key=lambda each: -each.novelty)
        found: list[Doubt] = []
        for paraphrase in ordered:
            undecided = combined([*known, *found]) < BLOCKING
            found += paraphrase.judged(self._entailment if undecided else None)
        return found


def _check_length(name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(f"the {name} is longer than {limit:,} characters; shorten or split it")


def _cuts(claim: Sentence, sources: Sources) -> list[Doubt] | None:
    """What is wrong with a quotation, or None if the claim has to be weighed as free text."""
    if not claim.words or all(token.figure for token in claim.words):
        return []
    faults = [cut_fault(claim, *around) for around in sources.quoting(claim.words)]
    if not faults:
        return None
    # One place that it was fairly taken from is enough.
    return [Doubt(claim.span, str(faults[0]))] if all(faults) else []


def _result(reply: str, doubts: Sequence[Doubt]) -> Grounding:
    total = combined(doubts)
    risk = total / (total + BLOCKING)
    if total < BLOCKING:
        return Grounding(True, risk, ())
    # Where no single doubt blocks, the ones that did most are named.
    bar = min(max(doubt.weight for doubt in doubts), BLOCKING) / 2
    reasons: dict[Span, str] = {}
    for doubt in doubts:
        if doubt.weight >= bar:
            reasons.setdefault(doubt.span, doubt.reason)
    named = (Unsupported(reply[slice(*span)], span, reasons[span]) for span in sorted(reasons))
    return Grounding(False, risk, tuple(named))
