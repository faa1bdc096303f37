"""One configured connection, with all that its work needs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

from deskhand.connectors.contract import Connector, LaterError, Page, RefusedError
from deskhand.domain.base import digest
from deskhand.domain.util.clock import Clock
from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore
from deskhand.store.outbox import Outbox
from deskhand.store.repositories.connection_state import ConnectionState
from deskhand.store.repositories.remote_threads import RemoteThreads
from deskhand.streams.pipeline import reason_for
from deskhand.streams.publisher import EventPublisher
from deskhand.workspace.settings import Connection

_MAX_ID_LENGTH = 300
_REQUESTS_PER_LEASE = 6
_MAX_BACKOFF = timedelta(minutes=5)

_Item = TypeVar("_Item")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ActiveConnection:
    name: str
    settings: Connection
    connector: Connector
    database: Database
    event_store: EventStore
    publisher: EventPublisher
    clock: Clock

    @property
    def tenant(self) -> str:
        return self.settings.tenant

    @cached_per_instance
    def started_at(self) -> datetime:
        return self.state.start(self.clock())

    @cached_property
    def state(self) -> ConnectionState:
        return ConnectionState(self.database, self.tenant, self.name)

    @cached_property
    def threads(self) -> RemoteThreads:
        return RemoteThreads(self.database, self.tenant, self.name)

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox(self.database, self.tenant, self.name)

    def local(self, remote_id: str) -> str:
        """Prefixes a remote id, since ids repeat across systems and a mail's can be forged."""
        named = f"{self.name}:{remote_id}"
        return named if len(named) <= _MAX_ID_LENGTH else f"{self.name}:{digest(remote_id)}"

    def remote(self, local_id: str) -> str:
        return local_id.removeprefix(f"{self.name}:")

    def lease_end(self) -> datetime:
        """When work that this worker takes now may be taken over by another."""
        return self.clock() + _REQUESTS_PER_LEASE * self.settings.timeout

    def next_try(self, failures: int, error: Exception) -> datetime:
        asked = error.retry_after if isinstance(error, LaterError) else None
        wait = min(timedelta(seconds=2 ** min(failures, 10)), _MAX_BACKOFF)
        return self.clock() + (timedelta(seconds=asked) if asked else wait)

    def pages(self, start: Callable[[], Iterator[Page[_Item]]]) -> Iterator[Page[_Item]]:
        with self.calling():
            yield from start()

    @contextmanager
    def calling(self, unclear: type[LaterError] = LaterError) -> Iterator[None]:
        """Wraps a connector call: obeys rate limits, and raises other errors as `unclear`."""
        try:
            yield
        except LaterError as error:
            if error.retry_after:
                self.state.pause_until(self.clock() + timedelta(seconds=error.retry_after))
            raise
        except RefusedError:
            raise
        except Exception as error:
            # Its message might quote a secret or a customer.
            log.error("The connector of %s failed: %s", self.name, reason_for(error))
            raise unclear(f"its connector failed: {reason_for(error)}") from error
        finally:
            if seconds := self.connector.take_pause():
                self.state.pause_until(self.clock() + timedelta(seconds=seconds))
