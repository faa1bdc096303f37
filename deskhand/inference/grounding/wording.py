"""Weighs free text: the words that the evidence lacks, and whether it follows all the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.domain.models import Encoder
from deskhand.inference.entailment import Verdict
from deskhand.inference.grounding.findings import BLOCKING, CERTAIN, Doubt
from deskhand.inference.grounding.polarity import denials
from deskhand.inference.grounding.prose import Sentence, Token
from deskhand.inference.grounding.sources import Sources, spellings
from deskhand.inference.grounding.vocabulary import DENYING, FRAMING, stem

# So many new words block a sentence that the model finds neither entailed nor contradicted.
NEW_WORDS_THAT_BLOCK = 4.0

_SYNONYMOUS = 0.6
_PREMISE_SENTENCES = 3
_PREMISE_WORDS = 90
_UNDECIDED = Verdict(entailed=0.25, contradicted=0.0)


@dataclass(frozen=True)
class Paraphrase:
    """A sentence that is not a quotation."""

    claim: Sentence
    premise: str
    new_words: tuple[str, ...]
    novelty: float
    """New words, each counted by how surely it is a new fact."""
    differs_in_denial: bool

    @property
    def is_empty(self) -> bool:
        """Only framing, such as "Here are the steps:"."""
        return self.claim.content <= FRAMING and not self.differs_in_denial

    @property
    def least_weight(self) -> float:
        return self.doubt(Verdict(entailed=1.0, contradicted=0.0)).weight

    def doubt(self, verdict: Verdict | None) -> Doubt:
        verdict = verdict or _UNDECIDED
        # Squared, so that a stray word in each of many sentences is less than one new fact.
        share = (self.novelty + 1) / (NEW_WORDS_THAT_BLOCK + 1)
        unbacked = min(share**2, CERTAIN) * (1 - 0.75 * verdict.entailed)
        # A small model cries contradiction too often to block on its word alone.
        opposed = verdict.contradicted**2 * (CERTAIN if self.differs_in_denial else BLOCKING * 0.75)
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

    def paraphrase(self, claim: Sentence, reply: str) -> Paraphrase:
        support = self._support(claim)
        new = self._new_words(claim.words)
        reworded = self._reworded(new, support)
        novelty = sum(
            2.0 if _is_name(token, claim, reply) else 0.25 if token.word in reworded else 1.0
            for token in new
        )
        # A record has few words of its own, so whoever describes it must bring more.
        novelty /= 2 if self._sources.only_records else 1
        words = " ".join(each.text.rstrip(".") + "." for each in support).split()
        return Paraphrase(
            claim,
            " ".join(words[:_PREMISE_WORDS]),
            tuple(token.word for token in new if token.word not in reworded),
            novelty,
            _differs_in_denial(claim, support),
        )

    def _support(self, claim: Sentence) -> list[Sentence]:
        """The few sentences that between them cover the claim's words, the best one first."""
        sources, wanted = self._sources, set(claim.content)
        candidates = [sources.sentences[at] for at in sources.closest(claim, 20)]
        chosen: list[Sentence] = []
        while len(chosen) < _PREMISE_SENTENCES and candidates:
            best = max(
                candidates, key=lambda each: sum(map(sources.rarity, sorted(each.content & wanted)))
            )
            if not best.content & (wanted - FRAMING if chosen else wanted):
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


def _is_name(token: Token, claim: Sentence, reply: str) -> bool:
    """Capitalised in a sentence that is not a heading."""
    capitals = [each for each in claim.words[1:] if reply[each.span[0]].isupper()]
    return token in capitals and len(capitals) < len(claim.words) / 2


def _differs_in_denial(claim: Sentence, support: Sequence[Sentence]) -> bool:
    def is_negative(sentence: Sentence) -> bool:
        return bool(denials(sentence.words) or sentence.content & DENYING)

    if denials(claim.words):
        return not any(denials(each.words) for each in support[:1])
    return not is_negative(claim) and any(denials(each.words) for each in support[:1])
