"""Runs a workspace's production stages in one thread, with a clock that the caller moves."""

from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.domain.events import AnyEvent
from deskhand.domain.reviews import Review, ReviewOutcome
from deskhand.domain.topics import STAGES, TICKETS
from deskhand.handlers.intake.envelopes import unwrap_object
from deskhand.handlers.intake.events import ticket_event
from deskhand.handlers.intake.ticket_fields import read_ticket
from deskhand.streams.embedded import EmbeddedRunner


class Harness:
    """What `Driver` and Deskhand's own tests share."""

    def __init__(self, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url
        self.now = datetime.now(UTC)
        self._stack, self._count = ExitStack(), 0
        self._app: App | None = None

    @property
    def app(self) -> App:
        if self._app is None:
            environment = Environment(workspace=self.folder, database_url=self.url, kafka=None)
            self._app = self._stack.enter_context(self._open(environment))
        return self._app

    @property
    def runner(self) -> EmbeddedRunner:
        return EmbeddedRunner(self.app.processor(), STAGES)

    def restart(self) -> None:
        self._stack.close()
        self._app = None

    def close(self) -> None:
        self.restart()

    def send(self, text: str, **fields: Any) -> AnyEvent:
        event = self._event(text, fields)
        added = self.app.publisher.add([event], self.now)
        self.runner.drain()
        return added[0] if added else event

    def review(self, ticket_id: str, decision: str, **fields: Any) -> ReviewOutcome:
        given = {"reviewer": "ann", **fields, "ticket_id": ticket_id, "decision": decision}
        outcome = self.app.publisher.review(Review.model_validate(given))
        self.runner.drain()
        return outcome

    def _open(self, environment: Environment) -> AbstractContextManager[App]:
        return open_app(environment, lambda: self.now)

    def _event(self, text: str, fields: dict[str, Any]) -> AnyEvent:
        self._count += 1
        id = f"N-{self._count}"
        given = to_jsonable_python({"id": id, **fields, "text": text})
        return ticket_event(read_ticket(unwrap_object(TICKETS, given, {}), id), self.now)
