"""Counts the processes that took an event or a message up and never finished it.

A crash in native code, or the kernel's memory killer, leaves no exception to catch. So a process
notes each batch before it starts on it, and the note outlives it.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

from deskhand.store.database import SERVICE, Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "crash_counts")


@dataclass(frozen=True)
class CrashCount:
    in_all: int = 0
    alone: int = 0
    """Those in which it was not part of a batch, and so has nobody else to blame."""


class CrashCounter:
    def __init__(self, database: Database) -> None:
        self._database, self._process = database, uuid.uuid4()

    def record_batch(self, stage: str, names: Sequence[str], *, alone: bool) -> list[CrashCount]:
        """Replaces the stage's last note."""
        marks, session = [_mark(name) for name in names], self._database.liveness_session_id()
        note = {"process": self._process, "session": session, "stage": stage}
        taken = note | {"marks": marks, "alone": alone}
        [rows] = self._database.run_pipelined(SERVICE, (_SQL["take_up"], taken))
        deaths = {mark: CrashCount(*counts) for mark, *counts in rows}
        return [deaths.get(mark, CrashCount()) for mark in marks]

    def heartbeat(self) -> None:
        """Behind a pooler, a process that stops calling this every few seconds counts as dead."""
        if self._database.is_behind_pooler:
            self._database.run_pipelined(SERVICE, (_SQL["heartbeat"], [self._process]))

    def expire(self) -> None:
        with self._database.as_service() as connection:
            connection.execute(_SQL["expire"])


def _mark(name: str) -> int:
    """Short, and says nothing about the customer."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)
