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
from deskhand.streams.dead_letters import Retrier
from deskhand.streams.dry_run import DryRun
from deskhand.streams.publisher import EventPublisher
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class Services:
    """A store that needs only the database is made where it is used."""

    workspace: Workspace
    database: Database
    journal: EventStore
    history: History
    inlet: EventPublisher
    retrier: Retrier
    inspector: CheckContextLoader
    trial: Callable[[], DryRun]
    steward: PolicyService
    switchboard: ConnectionManager
    clock: Clock

    @classmethod
    def of(cls, app: App) -> Self:
        return cls(
            workspace=app.workspace,
            database=app.database,
            journal=app.stores.journal,
            history=app.stores.history,
            inlet=app.inlet,
            retrier=app.retrier,
            inspector=app.inspector,
            trial=app.trial,
            steward=app.steward,
            switchboard=app.switchboard,
            clock=app.clock,
        )


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


ServicesDep = Annotated[Services, Depends(services_of)]
