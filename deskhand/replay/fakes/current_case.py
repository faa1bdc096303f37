"""The case that is being replayed, for the stand-ins to go by."""

import threading
from dataclasses import dataclass, field

from deskhand.domain.events import AnyEvent
from deskhand.domain.ports import ActiveModel, EventKey
from deskhand.domain.recorded_reads import IndexVersion
from deskhand.domain.snapshots import CustomerSnapshot
from deskhand.replay.case import Case


@dataclass
class ReplayState:
    case: Case
    model: ActiveModel = field(default_factory=lambda: ActiveModel(None, None))
    teams: frozenset[str] = frozenset()
    shelf: IndexVersion | None = None
    holdings: CustomerSnapshot | None = None
    events: dict[EventKey, AnyEvent] = field(default_factory=dict)
    """What its stages have put out so far."""
    gaps: dict[str, None] = field(default_factory=dict)
    """What the stages needed and was never recorded, in the order that they missed it."""

    def lack(self, what: str) -> None:
        self.gaps[f"there is no record of {what}"] = None


class CurrentCase(threading.local):
    """Holds each thread's scene."""

    scene: ReplayState
