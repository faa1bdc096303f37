"""Chooses the part of the evidence that the entailment model reads a claim against."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from deskhand.domain.models import Encoder, Vectors
from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.tokens import Sentence
from deskhand.inference.grounding.vocabulary import FRAMING

_CANDIDATES = 12
# Up to this many sentences, all are ranked by meaning, and not only those that share words.
_FEW_SENTENCES = 100
_SUPPORTING = 3
_NARROW_WORDS = 90
_WIDE_WORDS = 130


@dataclass(frozen=True)
class Premise:
    support: Sequence[Sentence] = ()
    """The few sentences that between them cover the claim's words, the best one first."""
    narrow: str = ""
    """Those sentences, as text."""
    wide: str = ""
    """With their neighbours and others like them, for a claim that sums up or says "it"."""


class Premises:
    def __init__(self, sources: Sources, encoder: Encoder) -> None:
        self._sources, self._encoder = sources, encoder
        self._vectors: dict[int, Vectors] = {}

    def of(self, claim: Sentence) -> Premise:
        sentences = self._sources.sentences
        sharing = self._sources.closest(claim, _CANDIDATES)
        pool = range(len(sentences)) if len(sentences) <= _FEW_SENTENCES else sharing
        if not pool:
            return Premise()
        similarity = self._similarity(claim, pool)
        chosen = self._covering(claim, sharing, similarity)
        alike = sorted(similarity, key=lambda at: -similarity[at])
        around = [at + step for at in chosen[:1] for step in (-1, 1)]
        # A title, or a record's first field, names what the rest is about.
        title = len(self._sources.prose) if self._sources.only_records else 0
        wider = [*chosen, *alike[:3], *around, title, *sharing[:4], *alike]
        return Premise(
            [sentences[at] for at in chosen],
            self._text(chosen, _NARROW_WORDS),
            self._text([at for at in wider if 0 <= at < len(sentences)], _WIDE_WORDS),
        )

    def _similarity(self, claim: Sentence, pool: Sequence[int]) -> dict[int, float]:
        new = [at for at in pool if at not in self._vectors]
        texts = [claim.text, *(self._sources.sentences[at].text for at in new)]
        ours, *theirs = self._encoder.encode(texts)
        self._vectors.update(zip(new, theirs, strict=True))
        return {at: float(self._vectors[at] @ ours) for at in pool}

    def _covering(
        self, claim: Sentence, candidates: Sequence[int], similarity: dict[int, float]
    ) -> list[int]:
        sources, wanted = self._sources, set(claim.content)
        whole = sum(map(sources.rarity, sorted(wanted)))
        chosen: list[int] = []
        while len(chosen) < _SUPPORTING and candidates:
            # The first is picked by meaning as well; the others only fill in what it lacks.
            scores = [
                sum(map(sources.rarity, sorted(sources.sentences[at].content & wanted))) / whole
                + similarity[at] * (0.01 if chosen else 1)
                for at in candidates
            ]
            best = candidates[int(np.argmax(scores))]
            if chosen and not sources.sentences[best].content & (wanted - FRAMING):
                break
            chosen.append(best)
            wanted -= sources.sentences[best].content
        return chosen

    def _text(self, ranked: Iterable[int], room: int) -> str:
        """As many as fit, in the evidence's own order. Only the first may be cut short."""
        kept: dict[int, str] = {}
        for at in dict.fromkeys(ranked):
            words = self._sources.sentences[at].text.split()
            if len(words) <= room or not kept:
                text = " ".join(words[:room])
                kept[at] = text if text.endswith((".", "!", "?", ":")) else f"{text}."
                room -= len(words)
        order = sorted(kept, key=lambda at: (at < len(self._sources.prose), at))
        return " ".join(kept[at] for at in order)
