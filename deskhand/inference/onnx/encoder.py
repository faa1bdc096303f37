"""The sentence encoder, served from its int8 export."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from deskhand.domain.base import digest
from deskhand.domain.models import DEFAULT_ENCODER, Advance, Vectors
from deskhand.inference.onnx.cache import exported
from deskhand.inference.onnx.session import OnnxSession

# Enough to carry a ticket's vectors from one stage to the next.
_CACHE_SIZE = 4096


class OnnxEncoder:
    """Cheap to construct: the model is loaded on first use."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.name = name
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    @cached_property
    def _session(self) -> OnnxSession:
        return OnnxSession(exported("encoder", self.name))

    def encode(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return self.encode([""])[:0]
        keys = [digest(text) for text in texts]
        with self._lock:
            known = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        if new:
            vectors = _normalized(self._session.run_apart(list(new.values())))
            known.update(zip(new, vectors, strict=True))
            self._remember({key: known[key] for key in new})
        return np.stack([known[key] for key in keys])

    def encode_many(self, texts: Sequence[str], advance: Advance | None = None) -> Vectors:
        return _normalized(self._session.run_batched(texts, advance)) if texts else self.encode([])

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self.encode(texts)

    def encode_documents(self, texts: Sequence[str]) -> Vectors:
        return self.encode_many(texts)

    def _remember(self, vectors: dict[str, Vectors]) -> None:
        with self._lock:
            self._recent.update(vectors)
            while len(self._recent) > _CACHE_SIZE:
                self._recent.popitem(last=False)


def _normalized(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
