"""Checks that an export gives what the original model gives."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from deskhand.domain.models import Vectors
from deskhand.inference.onnx.calibration import normalized
from deskhand.inference.onnx.probes import probes
from deskhand.inference.onnx.session import Input, OnnxSession

_SAMPLES = 6
# For vectors, this is a cosine of about 0.92 with the original, once the mean is taken away.
_MAX_DEVIATION = 0.4


def sample_texts() -> list[str]:
    """The last is long, since some models attend only to nearby tokens."""
    questions, _, passages = probes()
    return [*questions[:_SAMPLES], *passages[:_SAMPLES], " ".join(passages[-_SAMPLES:])]


def sample_pairs() -> list[tuple[str, str]]:
    """Related, unrelated and identical, so that a reranker's or an NLI model's scores spread."""
    questions, _, passages = (each[:_SAMPLES] for each in probes())
    return [
        *zip(questions, passages, strict=True),
        *zip(questions, reversed(passages), strict=True),
        (passages[0], passages[0]),
        (questions[0], sample_texts()[-1]),
    ]


def mismatch(folder: Path, inputs: Sequence[Input], expected: Vectors) -> str | None:
    """What is wrong with the export in `folder`, if anything."""
    session = OnnxSession(folder)
    for how, run in (("singly", session.run_apart), ("in a padded batch", session.run_batched)):
        try:
            found = run(inputs)
        except Exception as error:
            # onnxruntime's errors have no base class of their own.
            return f"it fails on texts {how}: {str(error).splitlines()[0][:200]}"
        if found.shape != expected.shape or not np.isfinite(found).all():
            return f"it gives no usable result for texts {how}"
        if isinstance(inputs[0], str):
            found, expected = normalized(found), normalized(expected)
        if (off := _deviation(found, expected)) > _MAX_DEVIATION:
            return f"it differs from the original by {off:.0%} for texts {how}"
    return None


def _deviation(found: Vectors, expected: Vectors) -> float:
    """The worst error, as a share of how much the original's results differ among themselves.

    A plain cosine would pass anything from an encoder whose vectors all point the same way.
    """
    spread = np.sqrt(expected.var(axis=0).sum())
    return float(np.linalg.norm(found - expected, axis=1).max() / max(spread, 1e-9))
