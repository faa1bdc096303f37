"""The state of the case that is being replayed, which the fakes read."""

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
    index_version: IndexVersion | None = None
    snapshot: CustomerSnapshot | None = None
    events: dict[EventKey, AnyEvent] = field(default_factory=dict)
    """What its stages have put out so far."""
    gaps: dict[str, None] = field(default_factory=dict)
    """What the stages needed but was never recorded. A dict, to serve as an ordered set."""

    def report_missing(self, what: str) -> None:
        self.gaps[f"there is no record of {what}"] = None


class CurrentCase(threading.local):
    """Holds one state for each thread."""

    state: ReplayState
