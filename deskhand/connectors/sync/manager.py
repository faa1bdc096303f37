"""Every connection of a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskhand.connectors.contract import Hook, Unreadable
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.receiving import store_arrivals
from deskhand.domain.errors import InputError


@dataclass(frozen=True)
class ConnectionManager:
    by_name: Mapping[str, ActiveConnection]

    def receive(self, name: str, hook: Hook) -> None:
        """Verifies a webhook, and returns once its content is stored."""
        connection = self.by_name[name]
        arrivals = connection.connector.receive(hook)
        connection.state.start(connection.clock())
        store_arrivals(connection, arrivals)
        for each in arrivals:
            if isinstance(each, Unreadable):
                raise InputError(f"It is kept as a dead letter: {each.reason}.")
