"""What the stages ask of the models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Advance = Callable[[int], None]
"""Told how many more items are done, to move a progress bar."""

OUT_OF_SCOPE = "out_of_scope"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Encoder(Protocol):
    """Turns texts into unit vectors, one row a text."""

    @property
    def name(self) -> str: ...

    def encode(self, texts: Sequence[str]) -> Vectors:
        """For tickets: a text's vector does not depend on the texts that come with it."""

    def encode_many(self, texts: Sequence[str], advance: Advance | None = None) -> Vectors:
        """For indexing and training: length-sorted batches, and no cache."""


class Reranker(Protocol):
    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """For each question and passage, the log-odds that the passage is relevant."""


@dataclass(frozen=True)
class Example:
    """A labelled ticket."""

    text: str
    intent: str
    team: str | None = None


@dataclass(frozen=True)
class Prediction:
    intent: str
    confidence: float
    confident: bool
    runner_up: str | None = None
    """Set only when a second intent is nearly as likely."""
    team: str | None = None
    """Set only when history has teams and points clearly at one."""


class IntentModel(Protocol):
    @property
    def intents(self) -> tuple[str, ...]: ...

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...

    def worth_reading(self, parts: Sequence[str], whole: Prediction) -> list[str]:
        """The parts of a ticket that might be requests by themselves."""
