"""The cross-encoder that says whether one text follows from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from deskhand.domain.errors import InputError
from deskhand.domain.models import DEFAULT_ENTAILMENT
from deskhand.inference.onnx.cache import export_folder, exported
from deskhand.inference.onnx.session import OnnxSession


@dataclass(frozen=True)
class EntailmentScores:
    """Two probabilities. What is left of 1 is for "neither"."""

    entailed: float
    contradicted: float


class Entailment(Protocol):
    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[EntailmentScores]:
        """For each premise and claim."""


class OnnxEntailment:
    """Cheap to construct: the model is loaded on first use."""

    def __init__(self, name: str = DEFAULT_ENTAILMENT) -> None:
        self.name = name

    @cached_property
    def _session(self) -> OnnxSession:
        return OnnxSession(exported("cross-encoder", self.name))

    @cached_property
    def _columns(self) -> list[int]:
        labels = [label.casefold() for label in self._session.labels]
        if not {"entailment", "contradiction"} <= set(labels):
            raise InputError(
                f"The model {self.name} has no entailment and contradiction labels; "
                f"use one that has, such as {DEFAULT_ENTAILMENT}."
            )
        return [labels.index("entailment"), labels.index("contradiction")]

    def preload(self) -> None:
        """It fetches nothing, since an installation may never need this model."""
        if export_folder("cross-encoder", self.name).exists():
            self.judge([("", "")])

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[EntailmentScores]:
        if not pairs:
            return []
        logits = self._session.run_apart(pairs)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances = odds / odds.sum(axis=1, keepdims=True)
        return [EntailmentScores(*row) for row in chances[:, self._columns].tolist()]
