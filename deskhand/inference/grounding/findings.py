"""What the grounding signals report against a reply, and how their weights add up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.text.spans import Span

# A reply is blocked when the combined weight of its findings reaches this.
BLOCKING_WEIGHT = 1.0
# An exact mismatch blocks by itself, with room to spare.
MISMATCH_WEIGHT = 2.0


@dataclass(frozen=True)
class Finding:
    span: Span
    reason: str
    weight: float = MISMATCH_WEIGHT
    is_additive: bool = False
    """True for words that a passage lacks: three half-invented sentences are worse than one."""


def combined_weight(findings: Sequence[Finding]) -> float:
    """Additive weights are summed. The rest add in quadrature, so small ones count for little."""
    added = sum(each.weight for each in findings if each.is_additive)
    return math.hypot(added, *(each.weight for each in findings if not each.is_additive))
