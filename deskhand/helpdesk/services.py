"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

from fastapi import Depends, Request

from deskhand.cli.wiring import App
from deskhand.domain.clock import Clock
from deskhand.domain.workspace import Workspace
from deskhand.handlers.inspection import Inspector
from deskhand.store.database import Database
from deskhand.store.history import History
from deskhand.store.journal import Journal
from deskhand.streams.connecting.switchboard import Switchboard
from deskhand.streams.inlet import Inlet
from deskhand.streams.retrying import Retrier
from deskhand.streams.steward import Steward
from deskhand.streams.trial import Trial


@dataclass(frozen=True)
class Services:
    """A store that needs only the database is made where it is used."""

    workspace: Workspace
    database: Database
    journal: Journal
    history: History
    inlet: Inlet
    retrier: Retrier
    inspector: Inspector
    trial: Callable[[], Trial]
    steward: Steward
    switchboard: Switchboard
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


Desk = Annotated[Services, Depends(services_of)]
