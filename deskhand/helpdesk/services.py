"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

from fastapi import Depends, Request

from deskhand.app.bootstrap import App
from deskhand.automation.policy_service import PolicyService
from deskhand.connectors.sync.manager import ConnectionManager
from deskhand.domain.util.clock import Clock
from deskhand.handlers.verify.context_loader import CheckContextLoader
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore
from deskhand.store.history import History
from deskhand.streams.dead_letters import DeadLetterRetrier
from deskhand.streams.dry_run import DryRun
from deskhand.streams.publisher import EventPublisher
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class Services:
    """A store that needs only the database is made where it is used."""

    workspace: Workspace
    database: Database
    event_store: EventStore
    history: History
    publisher: EventPublisher
    retrier: DeadLetterRetrier
    check_loader: CheckContextLoader
    dry_run: Callable[[], DryRun]
    policy_service: PolicyService
    connections: ConnectionManager
    clock: Clock

    @classmethod
    def of(cls, app: App) -> Self:
        return cls(
            workspace=app.workspace,
            database=app.database,
            event_store=app.stores.event_store,
            history=app.stores.history,
            publisher=app.publisher,
            retrier=app.retrier,
            check_loader=app.check_loader,
            dry_run=app.dry_run,
            policy_service=app.policy_service,
            connections=app.connections,
            clock=app.clock,
        )


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


ServicesDep = Annotated[Services, Depends(services_of)]
