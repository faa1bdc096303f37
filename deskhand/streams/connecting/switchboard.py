"""Every connection of a workspace, and the chores that keep each going."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from deskhand.connectors.contract import Hook, Unreadable
from deskhand.domain.errors import InputError
from deskhand.streams.chores import Chore
from deskhand.streams.connecting.dispatching import dispatch_one, plan
from deskhand.streams.connecting.importing import Importer
from deskhand.streams.connecting.line import Line
from deskhand.streams.connecting.mirroring import mirror_one
from deskhand.streams.connecting.receiving import catch_up, take_in
from deskhand.streams.feeding import Feeder

_AT_ONCE = 4
"""Requests to one connection from one worker, so that a slow ticket does not hold up the rest."""


@dataclass(frozen=True)
class Switchboard:
    lines: Mapping[str, Line]
    feeder: Feeder
    address: str

    def receive(self, name: str, hook: Hook) -> None:
        """Returns once it is stored."""
        line = self.lines[name]
        arrivals = line.connector.receive(hook)
        line.shared.start(line.clock())
        take_in(line, arrivals)
        for each in arrivals:
            if isinstance(each, Unreadable):
                raise InputError(f"It is kept as a dead letter: {each.reason}.")

    def chores(self) -> list[Chore]:
        return [chore for line in self.lines.values() for chore in self._chores_of(line)]

    def _chores_of(self, line: Line) -> list[Chore]:
        line.shared.start(line.clock())
        refresh = partial(Importer(line).refresh_articles, self.feeder)
        reading, sending = partial(mirror_one, line), partial(dispatch_one, line, self.address)
        return [
            Chore(f"catch up with {line.name}", 1, partial(catch_up, line)),
            Chore(f"refresh the articles of {line.name}", 300, refresh),
            Chore(f"plan for {line.name}", 0.25, partial(plan, line)),
            *[Chore(f"read from {line.name}", 0.5, reading)] * _AT_ONCE,
            *[Chore(f"send to {line.name}", 0.5, sending)] * _AT_ONCE,
        ]
