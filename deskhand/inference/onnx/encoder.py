"""The sentence encoder, served from its int8 export."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np

from deskhand.domain.base import digest
from deskhand.domain.models import DEFAULT_ENCODER, Advance, Vectors
from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.inference.onnx.cache import exported
from deskhand.inference.onnx.calibration import Adjustment, Calibration, load_calibration
from deskhand.inference.onnx.prompts import Role
from deskhand.inference.onnx.session import OnnxSession

# Enough to carry a ticket's vectors from one stage to the next.
_CACHE_SIZE = 4096


class OnnxEncoder:
    """Cheap to construct: the model is loaded on first use."""

    def __init__(self, model: str = DEFAULT_ENCODER, *, calibrated: bool = True) -> None:
        self.model = model
        # The default is the scale that the others are calibrated to.
        self._is_calibrated = calibrated and model != DEFAULT_ENCODER
        # Vectors are stored under this name, so that uncalibrated ones never meet calibrated ones.
        self.name = f"{model} (calibrated)" if self._is_calibrated else model
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    @cached_property
    def folder(self) -> Path:
        return exported("calibrated-encoder" if self._is_calibrated else "encoder", self.model)

    @cached_per_instance
    def _session(self) -> OnnxSession:
        return OnnxSession(self.folder)

    @cached_property
    def _calibration(self) -> Calibration:
        if self._is_calibrated:
            return load_calibration(self.folder)
        return dict.fromkeys(get_args(Role), Adjustment())

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._apart(texts, self._calibration["symmetric"])

    def encode_many(self, texts: Sequence[str], advance: Advance | None = None) -> Vectors:
        return self._batched(texts, self._calibration["symmetric"], advance)

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self._apart(texts, self._calibration["query"])

    def encode_documents(self, texts: Sequence[str]) -> Vectors:
        return self._batched(texts, self._calibration["document"], None)

    def _apart(self, texts: Sequence[str], adjustment: Adjustment) -> Vectors:
        """Remembers the model's own outputs, so that roles with the same prompt share them."""
        if not texts:
            return self.encode([""])[:0]
        prompted = adjustment.prompted(texts)
        keys = [digest(text) for text in prompted]
        with self._lock:
            known = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: text for key, text in zip(keys, prompted, strict=True) if key not in known}
        if new:
            known.update(zip(new, self._session.run_apart(list(new.values())), strict=True))
            self._remember({key: known[key] for key in new})
        return adjustment.apply(np.stack([known[key] for key in keys]))

    def _batched(
        self, texts: Sequence[str], adjustment: Adjustment, advance: Advance | None
    ) -> Vectors:
        if not texts:
            return self.encode([])
        return adjustment.apply(self._session.run_batched(adjustment.prompted(texts), advance))

    def _remember(self, outputs: dict[str, Vectors]) -> None:
        with self._lock:
            self._recent.update(outputs)
            while len(self._recent) > _CACHE_SIZE:
                self._recent.popitem(last=False)
