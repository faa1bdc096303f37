"""What the grounding signals report."""

from dataclasses import dataclass

Span = tuple[int, int]

# Doubts add up over a reply, and this much blocks it.
BLOCKING = 1.0
# An exact mismatch blocks by itself, with room to spare.
CERTAIN = 2.0


@dataclass(frozen=True)
class Doubt:
    span: Span
    reason: str
    weight: float = CERTAIN
