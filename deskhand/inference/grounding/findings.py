"""What the grounding signals report."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

Span = tuple[int, int]

# So much doubt blocks a reply.
BLOCKING = 1.0
# An exact mismatch blocks by itself, with room to spare.
CERTAIN = 2.0


@dataclass(frozen=True)
class Doubt:
    span: Span
    reason: str
    weight: float = CERTAIN


def combined(weights: Iterable[float]) -> float:
    """Doubts add as independent errors do, so that length alone does not block a reply."""
    return math.hypot(*weights)
