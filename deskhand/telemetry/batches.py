"""What metrics and traces are told about each batch that a stage has handled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.events import AnyEvent


@dataclass(frozen=True)
class Batch:
    """A batch that a stage has processed and committed."""

    stage: str
    inputs: Sequence[AnyEvent]
    outputs: Sequence[AnyEvent]
    started_at: datetime
    seconds: float


Observer = Callable[[Batch], None]
