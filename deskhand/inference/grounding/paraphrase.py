"""How much doubt a sentence of free text raises, by its new words and the entailment model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.inference.grounding.contrast_pairs import ContrastPairs
from deskhand.inference.grounding.findings import BLOCKING, Doubt, combined
from deskhand.inference.grounding.premises import Premise
from deskhand.inference.grounding.tokens import Sentence
from deskhand.inference.grounding.vocabulary import FRAMING
from deskhand.inference.onnx.entailment import Entailment, EntailmentScores

# So many new words block a sentence that the model finds neither entailed nor contradicted.
NEW_WORDS_THAT_BLOCK = 4.0

_UNDECIDED = EntailmentScores(entailed=0.04, contradicted=0.0)
# The model gives up to this much to a sentence on any other subject.
_NOISE = 0.02
_ENTAILED = 0.7
# Less doubt than this is not worth a second, longer reading.
_SLIGHT = 0.25
_CLEAR_LEAD = 0.8
_SOME_LEAD = 0.3


@dataclass(frozen=True)
class Paraphrase:
    """A sentence that is not a quotation."""

    claim: Sentence
    premise: Premise
    new_words: Sequence[str]
    novelty: float
    """New words, each counted by how surely it is a new fact."""
    suspicions: ContrastPairs
    describes_record: bool
    """Every sentence about a record brings words of its own, so those must not pile up."""

    @property
    def is_empty(self) -> bool:
        """Only framing, such as "Here are the steps:"."""
        return self.claim.content <= FRAMING and not self.suspicions.adds_denial

    def judged(self, entailment: Entailment | None) -> list[Doubt]:
        narrow, wide = self.premise.narrow, self.premise.wide
        if not wide:
            return self._doubts(EntailmentScores(entailed=0.0, contradicted=0.0))
        if entailment is None:
            return self._doubts(_UNDECIDED)
        if outdone := self._outdone(entailment):
            return [outdone, *self._doubts(_UNDECIDED)]
        [verdict] = entailment.judge([(narrow or wide, self.claim.text)])
        if narrow not in ("", wide) and self._needs_more_context(verdict):
            [second] = entailment.judge([(wide, self.claim.text)])
            # A sentence that the narrow premise lacks may clear the claim, in either respect.
            verdict = EntailmentScores(
                max(verdict.entailed, second.entailed),
                min(verdict.contradicted, second.contradicted),
            )
        return self._doubts(verdict)

    def _needs_more_context(self, verdict: EntailmentScores) -> bool:
        return verdict.entailed < _ENTAILED and combined(self._doubts(verdict)) >= _SLIGHT

    def _outdone(self, entailment: Entailment) -> Doubt | None:
        """The model tells a claim from its rival better than it judges either alone."""

        def backing(text: str) -> float:
            [verdict] = entailment.judge([(self.premise.narrow, text)])
            return verdict.entailed - verdict.contradicted

        for rival in self.suspicions.rivals:
            needed = backing(rival.claimed) + (-_SOME_LEAD if rival.is_likelier else _CLEAR_LEAD)
            if needed < 1 and backing(rival.changed) > needed:
                return Doubt(self.claim.span, rival.reason, BLOCKING)
        return None

    def _doubts(self, verdict: EntailmentScores) -> list[Doubt]:
        # Squared, so that a stray word in each of many sentences is less than one new fact.
        share = (self.novelty + 1) / (NEW_WORDS_THAT_BLOCK + 1)
        # The root, because the model gives a loose but faithful sentence only a small chance.
        backing = math.sqrt(max(verdict.entailed - _NOISE, 0))
        unbacked = min(share**2, share) * (1 - 0.9 * backing)
        # With nothing in the wording to bear it out, the model must be all but certain.
        opposed = 1.25 * verdict.contradicted ** (2 if self.suspicions.differs else 16)
        if self.suspicions.adds_denial:
            opposed += 1.1 * (1 - verdict.entailed) / (1 + self.novelty / 4)
        lacking = "it does not clearly follow from the evidence"
        if self.new_words:
            lacking = f"the evidence does not mention {', '.join(self.new_words[:6])}"
        return [
            Doubt(self.claim.span, "the evidence seems to contradict it", min(opposed, BLOCKING)),
            Doubt(self.claim.span, lacking, unbacked, piles_up=not self.describes_record),
        ]
