"""Weighs free text: the words that the evidence lacks, and whether it follows all the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from deskhand.domain.models import Encoder
from deskhand.inference.entailment import Entailment, Verdict
from deskhand.inference.grounding.findings import CERTAIN, Doubt
from deskhand.inference.grounding.polarity import (
    adds_denial,
    affirmed_forms,
    denied_forms,
    differs_in_polarity,
    drops_denial,
)
from deskhand.inference.grounding.prose import Sentence, Token
from deskhand.inference.grounding.sources import Sources, spellings
from deskhand.inference.grounding.vocabulary import (
    FRAMING,
    FUNCTION_WORDS,
    MONTHS,
    SUBJECTS,
    WEEKDAYS,
    stem,
)

# So many new words block a sentence that the model finds neither entailed nor contradicted.
NEW_WORDS_THAT_BLOCK = 4.0

_SYNONYMOUS = 0.6
_CANDIDATES = 12
_PREMISE_SENTENCES = 3
_PREMISE_WORDS = 90
_UNDECIDED = Verdict(entailed=0.25, contradicted=0.0)


@dataclass(frozen=True)
class _Polarity:
    """Signs that a claim turns its support round, for the model to confirm or clear."""

    differs: bool = False
    adds_denial: bool = False
    drops_denial: bool = False
    reverses: Sequence[str] = ()

    @classmethod
    def of(cls, claim: Sentence, support: Sequence[Sentence]) -> "_Polarity":
        drops = drops_denial(claim, support)
        differs = drops or any(differs_in_polarity(claim, each) for each in support[:1])
        reverses = affirmed_forms(claim) + (denied_forms(claim) if drops else [])
        return cls(differs, adds_denial(claim, support), drops, reverses)


@dataclass(frozen=True)
class Paraphrase:
    """A sentence that is not a quotation."""

    claim: Sentence
    premise: str
    new_words: tuple[str, ...]
    novelty: float
    """New words, each counted by how surely it is a new fact."""
    polarity: _Polarity

    @property
    def is_empty(self) -> bool:
        """Only framing, such as "Here are the steps:"."""
        return self.claim.content <= FRAMING and not self.polarity.adds_denial

    @property
    def least_weight(self) -> float:
        return self._doubt(Verdict(entailed=1.0, contradicted=0.0)).weight

    def judged(self, entailment: Entailment | None) -> Doubt:
        if not self.premise:
            return self._doubt(Verdict(entailed=0.0, contradicted=0.0))
        if entailment is None:
            return self._doubt(_UNDECIDED)
        # The model tells a claim from its reverse better than it judges either alone.
        forms = [self.claim.text, *self.polarity.reverses]
        verdict, *reversed_ = entailment.judge([(self.premise, form) for form in forms])
        lead = max((each.entailed - verdict.entailed for each in reversed_), default=0)
        if lead > 0.5:
            return Doubt(self.claim.span, "the evidence says the reverse")
        return self._doubt(verdict)

    def _doubt(self, verdict: Verdict) -> Doubt:
        # Squared, so that a stray word in each of many sentences is less than one new fact.
        share = (self.novelty + 1) / (NEW_WORDS_THAT_BLOCK + 1)
        unbacked = min(share**2, share) * (1 - 0.75 * verdict.entailed)
        # A small model cries contradiction too often to block on its word alone.
        opposed = verdict.contradicted**2 * (1.25 if self.polarity.differs else 0.5)
        if self.polarity.adds_denial or self.polarity.drops_denial:
            opposed += (1 - verdict.entailed) * (1 if self.polarity.adds_denial else 0.5)
        # It also takes unfamiliar words for contradiction, and those are counted already.
        opposed = min(opposed, CERTAIN) / (1 + self.novelty)
        if opposed > unbacked:
            reason = "the evidence seems to contradict it"
        elif self.new_words:
            reason = f"the evidence does not mention {', '.join(self.new_words[:6])}"
        else:
            reason = "it does not clearly follow from the evidence"
        return Doubt(self.claim.span, reason, unbacked + opposed)


class Wording:
    def __init__(self, sources: Sources, question: Sequence[Sentence], encoder: Encoder) -> None:
        self._sources, self._encoder = sources, encoder
        asked = {key for sentence in question for key in spellings(sentence.words)}
        self._known = sources.vocabulary | asked | FRAMING

    def paraphrase(self, claim: Sentence, reply: str, *, polarity_known: bool) -> Paraphrase:
        support = self._support(claim)
        new = self._new_words(claim.words)
        reworded = self._reworded(new, support)
        names = [token for token in new if self._is_new_name(token, claim, reply)]
        novelty = sum(0.25 if token.word in reworded else 1.0 for token in new)
        # A record has few words of its own, so whoever describes it must bring more.
        novelty /= 2 if self._sources.only_records else 1
        # A name from nowhere, or a statement that has nothing else, is a new fact however short.
        if names or (new and not support and _is_statement(claim)):
            novelty += NEW_WORDS_THAT_BLOCK
        words = " ".join(each.text.rstrip(".") + "." for each in support).split()
        return Paraphrase(
            claim,
            " ".join(words[:_PREMISE_WORDS]),
            tuple(token.word for token in new if token.word not in reworded),
            novelty,
            _Polarity() if polarity_known else _Polarity.of(claim, support),
        )

    def _support(self, claim: Sentence) -> list[Sentence]:
        """The few sentences that between them cover the claim's words, the best one first."""
        sources, wanted = self._sources, set(claim.content)
        candidates = [sources.sentences[at] for at in sources.closest(claim, _CANDIDATES)]
        if not candidates:
            return []
        vectors = self._encoder.encode([claim.text, *(each.text for each in candidates)])
        likeness = vectors[1:] @ vectors[0]
        whole = sum(map(sources.rarity, sorted(wanted)))
        chosen: list[Sentence] = []
        while len(chosen) < _PREMISE_SENTENCES and candidates:
            gains = [sum(map(sources.rarity, sorted(each.content & wanted))) for each in candidates]
            # The first is picked by meaning as well; the others only fill in what it lacks.
            scores = np.array(gains) / whole + likeness * (0.01 if chosen else 1)
            best = candidates[int(scores.argmax())]
            if chosen and not best.content & (wanted - FRAMING):
                break
            chosen.append(best)
            wanted -= best.content
        return chosen

    def _new_words(self, words: Sequence[Token]) -> list[Token]:
        new = {}
        for at, token in enumerate(words):
            if token.is_content and not token.figure and token.key not in self._known:
                pairs = (words[max(at - 1, 0) : at + 1], words[at : at + 2])
                joined = {stem("".join(each.word for each in pair)) for pair in pairs}
                if not joined & self._known:
                    new[token.key] = token
        return list(new.values())

    def _reworded(self, new: Sequence[Token], support: Sequence[Sentence]) -> set[str]:
        """The new words that have a near synonym in the supporting sentences."""
        theirs = [t.word for each in support for t in each.words if t.is_content and not t.figure]
        if not (new and theirs):
            return set()
        ours = [token.word for token in new][:_PREMISE_WORDS]
        likeness = self._encoder.encode(ours) @ self._encoder.encode(theirs[:_PREMISE_WORDS]).T
        return {word for word, row in zip(ours, likeness, strict=True) if row.max() >= _SYNONYMOUS}

    def _is_new_name(self, token: Token, claim: Sentence, reply: str) -> bool:
        """Capitalised inside a sentence that is no heading, and not an abbreviation spelled out."""
        capitals = [
            each
            for before, each in pairwise(claim.words)
            if reply[each.span[0]].isupper() and ":" not in reply[before.span[1] : each.span[0]]
        ]
        labelled = ":" in reply[token.span[1] : min(token.span[1] + 30, claim.span[1])]
        if token not in capitals or len(capitals) > len(claim.words) / 2 or labelled:
            return False
        short = {token.word[0] + token.word[1:2], token.word[0] + token.word[-1], token.word[:3]}
        abbreviated = (short - FUNCTION_WORDS) & self._sources.vocabulary
        return not (abbreviated or token.word.removesuffix("s") in (*WEEKDAYS, *MONTHS))


def _is_statement(claim: Sentence) -> bool:
    """As opposed to a heading, a question or an exclamation such as "Enjoy!"."""
    return claim.words[0].word in SUBJECTS | {"your", "our"} and not claim.text.endswith(("?", ":"))
