"""Every connection of a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskhand.connectors.contract import Hook, Unreadable
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.receiving import take_in
from deskhand.domain.errors import InputError


@dataclass(frozen=True)
class ConnectionManager:
    lines: Mapping[str, ActiveConnection]

    def receive(self, name: str, hook: Hook) -> None:
        """Returns once it is stored."""
        line = self.lines[name]
        arrivals = line.connector.receive(hook)
        line.shared.start(line.clock())
        take_in(line, arrivals)
        for each in arrivals:
            if isinstance(each, Unreadable):
                raise InputError(f"It is kept as a dead letter: {each.reason}.")
