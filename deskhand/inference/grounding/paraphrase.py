"""Scores a sentence that is not a quotation, by its new words and the entailment model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.inference.grounding.contrast_pairs import ContrastPairs
from deskhand.inference.grounding.findings import BLOCKING_WEIGHT, Finding, combined_weight
from deskhand.inference.grounding.premises import Premise
from deskhand.inference.grounding.tokens import Sentence
from deskhand.inference.grounding.vocabulary import FRAMING
from deskhand.inference.onnx.entailment import Entailment, EntailmentScores

# This many new words block a sentence that the model finds neither entailed nor contradicted.
NEW_WORDS_THAT_BLOCK = 4.0

_UNDECIDED = EntailmentScores(entailed=0.04, contradicted=0.0)
# The model gives up to this much to a sentence on any other subject.
_NOISE = 0.02
_ENTAILED = 0.7
# Below this weight, a second model call with the wide premise is not worth its time.
_MIN_WEIGHT_TO_RECHECK = 0.25
_LARGE_MARGIN = 0.8
_SMALL_MARGIN = 0.3
_CONTRADICTED = "the evidence seems to contradict it"


@dataclass(frozen=True)
class Paraphrase:
    """A sentence that is not a quotation."""

    claim: Sentence
    premise: Premise
    new_words: Sequence[str]
    novelty: float
    """New words, each counted by how surely it is a new fact."""
    contrast_pairs: ContrastPairs
    describes_record: bool
    """Every sentence about a record brings words of its own, so those are not summed."""

    @property
    def is_empty(self) -> bool:
        """Only framing, such as "Here are the steps:"."""
        return self.claim.content <= FRAMING and not self.contrast_pairs.adds_denial

    def judged(self, entailment: Entailment | None) -> list[Finding]:
        narrow, wide = self.premise.narrow, self.premise.wide
        if not wide:
            return self._findings(EntailmentScores(entailed=0.0, contradicted=0.0))
        if entailment is None:
            return self._findings(_UNDECIDED)
        if finding := self._contrast_finding(entailment):
            return [finding, *self._findings(_UNDECIDED)]
        [verdict] = entailment.judge([(narrow or wide, self.claim.text)])
        if narrow not in ("", wide) and self._needs_more_context(verdict):
            [second] = entailment.judge([(wide, self.claim.text)])
            # A sentence that the narrow premise lacks may clear the claim, in either respect.
            verdict = EntailmentScores(
                max(verdict.entailed, second.entailed),
                min(verdict.contradicted, second.contradicted),
            )
        return self._findings(verdict)

    def _needs_more_context(self, verdict: EntailmentScores) -> bool:
        weight = combined_weight(self._findings(verdict))
        return verdict.entailed < _ENTAILED and weight >= _MIN_WEIGHT_TO_RECHECK

    def _contrast_finding(self, entailment: Entailment) -> Finding | None:
        """The model compares a claim with its altered form better than it judges either alone."""

        def support_score(text: str) -> float:
            [verdict] = entailment.judge([(self.premise.narrow, text)])
            return verdict.entailed - verdict.contradicted

        for pair in self.contrast_pairs.pairs:
            margin = -_SMALL_MARGIN if pair.is_likelier else _LARGE_MARGIN
            needed = support_score(pair.claimed) + margin
            if needed < 1 and support_score(pair.changed) > needed:
                return Finding(self.claim.span, pair.reason, BLOCKING_WEIGHT)
        return None

    def _findings(self, verdict: EntailmentScores) -> list[Finding]:
        # Squared, so that a stray word in each of many sentences is less than one new fact.
        share = (self.novelty + 1) / (NEW_WORDS_THAT_BLOCK + 1)
        # The root, because the model gives a loose but faithful sentence only a small chance.
        support_score = math.sqrt(max(verdict.entailed - _NOISE, 0))
        unsupported = min(share**2, share) * (1 - 0.9 * support_score)
        # Unless the wording differs too, a contradiction counts only if the model is nearly sure.
        contradicted = 1.25 * verdict.contradicted ** (2 if self.contrast_pairs.differs else 16)
        if self.contrast_pairs.adds_denial:
            contradicted += 1.1 * (1 - verdict.entailed) / (1 + self.novelty / 4)
        reason = "it does not clearly follow from the evidence"
        if self.new_words:
            reason = f"the evidence does not mention {', '.join(self.new_words[:6])}"
        return [
            Finding(self.claim.span, _CONTRADICTED, min(contradicted, BLOCKING_WEIGHT)),
            Finding(self.claim.span, reason, unsupported, is_additive=not self.describes_record),
        ]
