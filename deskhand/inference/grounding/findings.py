"""What the grounding signals report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.text.spans import Span

# So much doubt blocks a reply.
BLOCKING = 1.0
# An exact mismatch blocks by itself, with room to spare.
CERTAIN = 2.0


@dataclass(frozen=True)
class Doubt:
    span: Span
    reason: str
    weight: float = CERTAIN
    piles_up: bool = False
    """True of words that a passage lacks: three half-invented sentences are worse than one."""


def combined(doubts: Sequence[Doubt]) -> float:
    """Doubts that do not pile up add as independent errors do, so faint ones count for little."""
    added = sum(each.weight for each in doubts if each.piles_up)
    return math.hypot(added, *(each.weight for each in doubts if not each.piles_up))
