"""The one place where the parts are put together."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from deskhand.cli.environment import Environment, read_environment
from deskhand.cli.retraining import BackgroundRetraining
from deskhand.connectors.plugins import open_connector, open_source
from deskhand.connectors.workflows import HttpWorkflows
from deskhand.connectors.workspace import STATE_FOLDER, load_workspace, model_name
from deskhand.context.live import LiveSource
from deskhand.context.records import RecordFinder
from deskhand.context.search.views import VIEWS_FORMAT
from deskhand.context.shelf import Shelves
from deskhand.domain.clock import Clock, system_clock
from deskhand.domain.ports import Workflows
from deskhand.domain.workspace import Models, Workspace
from deskhand.handlers.basis import Bases
from deskhand.handlers.deliver import Deliverer
from deskhand.handlers.inspection import Inspector
from deskhand.handlers.learn import Learner
from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.entailment import OnnxEntailment
from deskhand.inference.llm.assistant import Assistant
from deskhand.inference.reranker import OnnxReranker
from deskhand.store.audit import Audit
from deskhand.store.controls import PostgresBudget, PostgresControls
from deskhand.store.customers import PostgresCustomerData
from deskhand.store.database import Database
from deskhand.store.erasure import Erasures
from deskhand.store.grades import PostgresGrades
from deskhand.store.history import History
from deskhand.store.journal import Journal
from deskhand.store.library import PostgresLibrary
from deskhand.store.message_keys import MessageKeys
from deskhand.store.models import ModelStore
from deskhand.store.past_tickets import PostgresPastTickets
from deskhand.store.policies import PostgresPolicies
from deskhand.store.private_server import PrivateServer
from deskhand.store.reviewed_examples import PostgresReviewedExamples
from deskhand.store.strikes import Strikes
from deskhand.streams.chores import Chore
from deskhand.streams.connecting.line import Line
from deskhand.streams.connecting.switchboard import Switchboard
from deskhand.streams.enriching import Enricher
from deskhand.streams.feeding import Feeder
from deskhand.streams.inlet import Inlet
from deskhand.streams.parts import Parts
from deskhand.streams.processor import Observer, Processor
from deskhand.streams.registry import IntentRegistry
from deskhand.streams.retraining import Retrainer
from deskhand.streams.retrying import Retrier
from deskhand.streams.steward import Steward
from deskhand.streams.trial import Trial
from deskhand.streams.watching import insight_chores

if TYPE_CHECKING:
    from deskhand.helpdesk.services import Services

log = logging.getLogger(__name__)


class Toolkit(NamedTuple):
    """What is costly to load, and so is kept when the workspace changes."""

    encoder: OnnxEncoder
    reranker: OnnxReranker
    entailment: OnnxEntailment
    library: PostgresLibrary
    shelves: Shelves
    observers: list[Observer]


def _toolkit(folder: Path, names: Models, database: Database) -> Toolkit:
    encoder = OnnxEncoder(model_name(folder, names.encoder))
    reranker = OnnxReranker(model_name(folder, names.reranker))
    entailment = OnnxEntailment(model_name(folder, names.entailment))
    library = PostgresLibrary(database, encoder.name, VIEWS_FORMAT)
    return Toolkit(encoder, reranker, entailment, library, Shelves(library, encoder, reranker), [])


class App:
    """Cheap to construct: models load, and live sources connect, on first use."""

    def __init__(
        self,
        environment: Environment,
        workspace: Workspace,
        database: Database,
        closing_later: ExitStack,
        clock: Clock = system_clock,
        toolkit: Toolkit | None = None,
    ) -> None:
        folder, settings = environment.workspace.resolve(), workspace.settings
        self.workspace, self.broker, self.clock = workspace, environment.broker, clock
        self.database, self._closing_later = database, closing_later
        self.environment = environment
        self._toolkit = toolkit or _toolkit(folder, settings.models, database)
        self.encoder, self.reranker, self.entailment = self._toolkit[:3]
        self.library, self.shelves, self.observers = self._toolkit[3:]
        self.journal = Journal(database, outbox=self.broker is not None)
        self.history, self._strikes = History(database), Strikes(database)
        self.customers = PostgresCustomerData(database)
        self.past_tickets = PostgresPastTickets(database, self.encoder.name)
        self.model_store = ModelStore(database)
        reviewed = PostgresReviewedExamples(database)
        self.models = IntentRegistry(self.model_store, reviewed, workspace, self.encoder)
        policies, grades = PostgresPolicies(database), PostgresGrades(database)
        self.steward = Steward(workspace, Bases(workspace), policies, grades, self.models, clock)
        self.retrainer = Retrainer(self.models, reviewed, policies, Audit(database))
        self._retraining = BackgroundRetraining(self.retrainer, environment)
        closing_later.callback(self._retraining.close)
        self.controls = PostgresControls(database)
        budget = PostgresBudget(database, settings.llm.daily_tokens if settings.llm else 0)
        self._assistant = Assistant(settings.llm, budget)
        enricher = Enricher(self._assistant, self.journal, clock)
        self.erasures = Erasures(database)
        keys = MessageKeys(database)
        self.feeder = Feeder(
            self.library,
            self.customers,
            self.encoder,
            settings,
            clock,
            enricher,
            self.erasures,
            keys,
        )
        self.inlet = Inlet(self.journal, self.broker, self.processor, clock)
        closing_later.callback(self.inlet.close)
        self.retrier = Retrier(self.processor, self.inlet, self.feeder)

    def successor(self, workspace: Workspace, closing_later: ExitStack) -> "App":
        """For a workspace that names the same models."""
        kept = (self.database, closing_later, self.clock, self._toolkit)
        return App(self.environment, workspace, *kept)

    def processor(self) -> Processor:
        return self._processor

    @cached_property
    def _processor(self) -> Processor:
        self._index_outdated_docs()
        self.history.keep_workspace(self.workspace)
        learner = Learner(
            self.journal,
            self.library,
            self.past_tickets,
            self.encoder,
            self.steward.grades,
            self.retrainer.examples,
        )
        deliverer = Deliverer(self.inspector, self._records, self.controls, self._workflows)
        pipeline = self._parts.pipeline(
            self.journal, self.controls, deliver=deliverer, learn=learner
        )
        return Processor(pipeline, self.journal, self._strikes, self.clock, self.observers)

    def trial(self) -> Trial:
        self._index_outdated_docs()
        return Trial(self._parts.pipeline, self.clock, self.workspace.settings.replies.settle)

    def services(self) -> "Services":
        from deskhand.helpdesk.services import Services

        return Services(
            workspace=self.workspace,
            database=self.database,
            journal=self.journal,
            history=self.history,
            inlet=self.inlet,
            retrier=self.retrier,
            inspector=self.inspector,
            trial=self.trial,
            steward=self.steward,
            switchboard=self.switchboard,
            clock=self.clock,
        )

    def chores(self) -> list[Chore]:
        return [
            Chore("remove what has expired", 600, self.expire),
            Chore("send a heartbeat", 2, self._strikes.heartbeat),
            Chore("end stalled Postgres sessions", 10, self.database.end_stalled_sessions),
            *insight_chores(self.database, self.encoder, self.clock),
            Chore("weigh the reviews", 5, self.steward.tend),
            Chore("retrain on corrections", 3_600, self._retraining),
            *self.switchboard.chores(),
        ]

    @cached_property
    def switchboard(self) -> Switchboard:
        settings = self.workspace.settings
        lines = {name: self.line(name) for name in settings.connections}
        return Switchboard(lines, self.feeder, settings.address)

    def line(self, name: str) -> Line:
        settings = self.workspace.settings.connections[name]
        connector = self._closing_later.enter_context(closing(open_connector(name, settings)))
        return Line(name, settings, connector, self.database, self.journal, self.inlet, self.clock)

    def expire(self) -> None:
        self.feeder.expire()
        self.history.expire_trials()
        self._strikes.expire()
        self.steward.grades.expire(self.clock())
        if retention := self.workspace.settings.retention:
            self.erasures.expire(self.clock() - retention)

    @cached_property
    def inspector(self) -> Inspector:
        return self._parts.inspector(self.journal)

    @cached_property
    def _parts(self) -> Parts:
        return Parts(
            self.workspace,
            self.encoder,
            self.reranker,
            self.entailment,
            self._assistant,
            self.models,
            self.library,
            self.shelves,
            self._records,
            self.past_tickets,
            self.steward.policies,
        )

    @cached_property
    def _workflows(self) -> Workflows:
        return HttpWorkflows(self.workspace.settings.workflows)

    @cached_property
    def _records(self) -> RecordFinder:
        live = {}
        for kind, settings in self.workspace.settings.sources.items():
            source = open_source(kind, settings)
            if close := getattr(source, "close", None):
                self._closing_later.callback(close)
            live[kind] = LiveSource(kind, source, settings)
        return RecordFinder(self.customers, live)

    def _index_outdated_docs(self) -> None:
        if self.library.some_outdated():
            log.info("Indexing docs again, because the encoder or the method has changed.")
            self.feeder.index_outdated()


@contextmanager
def open_app(environment: Environment | None = None, clock: Clock = system_clock) -> Iterator[App]:
    environment = environment or read_environment()
    workspace = load_workspace(environment.workspace.resolve())
    with open_database(environment) as database, ExitStack() as stack:
        yield App(environment, workspace, database, stack, clock)


@contextmanager
def open_database(environment: Environment, *, read_only: bool = False) -> Iterator[Database]:
    with ExitStack() as stack:
        server = _private_server(environment)
        if not environment.database_url:
            stack.enter_context(server.running())
        database = Database(environment.database_url or server.url, read_only=read_only)
        yield stack.enter_context(closing(database))


def database_url(environment: Environment) -> AbstractContextManager[str]:
    if environment.database_url:
        return nullcontext(environment.database_url)
    return _private_server(environment).running()


def _private_server(environment: Environment) -> PrivateServer:
    return PrivateServer(environment.workspace.resolve() / STATE_FOLDER / "postgres")
