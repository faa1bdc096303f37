"""The cross-encoder that reads a question and a passage together."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from deskhand.domain.models import DEFAULT_RERANKER, Vectors
from deskhand.inference.onnx.cache import exported
from deskhand.inference.onnx.session import OnnxSession


class OnnxReranker:
    """Cheap to construct: the model is loaded on first use."""

    def __init__(self, name: str = DEFAULT_RERANKER) -> None:
        self.name = name

    @cached_property
    def _session(self) -> OnnxSession:
        return OnnxSession(exported("cross-encoder", self.name))

    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        if not pairs:
            return np.zeros(0, dtype=np.float32)
        return self._session.run_apart(pairs)[:, 0]
