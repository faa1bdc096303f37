"""What the stages ask of the models, and the optional language model's settings and calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from deskhand.domain.base import Model, Strict, Text
from deskhand.domain.util.durations import Duration

Vectors = NDArray[np.float32]
Advance = Callable[[int], None]
"""A progress callback. It receives the number of items done since the last call."""

OUT_OF_SCOPE = "out_of_scope"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Encoder(Protocol):
    """Turns texts into unit vectors, one row a text, with cosines on the default's scale."""

    @property
    def name(self) -> str:
        """Vectors can be compared only if they were stored under the same name."""

    @property
    def model(self) -> str:
        """What sentence-transformers loads: a Hugging Face name or a folder."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """For tickets: a text's vector does not depend on the texts that come with it."""

    def encode_many(self, texts: Sequence[str], advance: Advance | None = None) -> Vectors:
        """For indexing and training: length-sorted batches, and no cache."""

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        """For search: like `encode`, but to be compared with `encode_documents`."""

    def encode_documents(self, texts: Sequence[str]) -> Vectors:
        """For the search index, in batches. Compare by dot product, and only with queries.

        Calibration may give these vectors a length other than 1.
        """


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


def has_intent(prediction: Prediction) -> bool:
    return prediction.confident and prediction.intent != OUT_OF_SCOPE


class IntentModel(Protocol):
    @property
    def intents(self) -> tuple[str, ...]: ...

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...

    def worth_reading(self, parts: Sequence[str], whole: Prediction) -> list[str]:
        """The parts of a ticket that might be requests by themselves."""


LlmRole = Literal["interpret", "rewrite", "index", "draft", "translate", "brief", "judge"]


class LlmModel(Strict):
    name: str
    input_price: float = Field(default=0, ge=0)
    """The price of a million tokens, in the currency that you are billed in."""
    output_price: float = Field(default=0, ge=0)


class LlmSettings(Strict):
    url: str = Field(pattern=r"^https?://\S+$")
    key_env: str | None = None
    roles: tuple[LlmRole, ...] = ()
    small: LlmModel
    large: LlmModel | None = None
    timeout: Duration = timedelta(seconds=20)
    retries: int = Field(default=2, ge=0, le=10)
    daily_tokens: int = Field(default=1_000_000, ge=0)
    """For each tenant, across all workers."""


class LlmCall(Model):
    """One request to the language model."""

    role: LlmRole
    model: Text
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    output: Text | None = Field(default=None, description="With placeholders for personal data.")
    error: Text | None = None


class Budget(Protocol):
    def remaining(self, tenant: str) -> int:
        """The tokens left for today."""

    def spend(self, tenant: str, tokens: int) -> None: ...
