"""The one place where the services and stages are put together."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property

from deskhand.app.background_retraining import BackgroundRetraining
from deskhand.app.database import open_database
from deskhand.app.integrations import Integrations, open_integrations
from deskhand.app.resources import Resources
from deskhand.app.settings import Environment, read_environment
from deskhand.automation.calibration_store import PostgresCalibrations
from deskhand.automation.config_fingerprint import ConfigFingerprints, answers_fingerprint
from deskhand.automation.granting import Granter
from deskhand.automation.policy_service import PolicyService
from deskhand.automation.retraining import Retrainer
from deskhand.connectors.plugins import open_connector
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.connectors.sync.manager import ConnectionManager
from deskhand.context.answers.answerer import Answerer
from deskhand.context.answers.confidence import DEFAULT_MODEL
from deskhand.context.records import RecordFinder
from deskhand.domain.util.clock import Clock, system_clock
from deskhand.handlers.deliver.stage import Deliverer
from deskhand.handlers.endings import EndingAnnouncer
from deskhand.handlers.learn.answers import AnswerLearner
from deskhand.handlers.learn.stage import Learner
from deskhand.handlers.verify.context_loader import CheckContextLoader
from deskhand.inference.llm.assistant import Assistant
from deskhand.ingestion.llm_enrichment import Enricher
from deskhand.ingestion.service import Ingestor
from deskhand.insights.gap_checker import GapChecker
from deskhand.store.auth.accounts import Accounts
from deskhand.store.auth.audit import Audit
from deskhand.store.controls import PostgresBudget
from deskhand.streams.dead_letters import DeadLetterRetrier
from deskhand.streams.dry_run import DryRun
from deskhand.streams.kafka.consumer import StageConsumer
from deskhand.streams.processor import Processor
from deskhand.streams.publisher import EventPublisher
from deskhand.streams.stage_factory import StageDependencies
from deskhand.training.registry import IntentRegistry
from deskhand.workspace.loader import load_workspace
from deskhand.workspace.settings import Workspace

log = logging.getLogger(__name__)


class App:
    """The services for one version of the workspace.

    It is cheap to construct: models load, and live sources connect, on first use. A test can pass
    `integrations` to stand in for the workspace's live sources and workflows.
    """

    def __init__(
        self,
        environment: Environment,
        workspace: Workspace,
        resources: Resources,
        exit_stack: ExitStack,
        clock: Clock = system_clock,
        integrations: Integrations | None = None,
    ) -> None:
        self.environment, self.workspace, self.clock = environment, workspace, clock
        self.resources, self.broker = resources, environment.broker
        self.database, self.stores = resources.database, resources.stores
        self.encoder = resources.encoder
        self._exit_stack, self._given_integrations = exit_stack, integrations

        settings, stores = workspace.settings, self.stores
        budget = PostgresBudget(self.database, settings.llm.daily_tokens if settings.llm else 0)
        self.assistant = Assistant(settings.llm, budget)
        self.models = IntentRegistry(
            stores.model_store,
            stores.reviewed_examples,
            workspace,
            self.encoder,
            resources.intent_models,
        )
        self.policy_service = PolicyService(
            workspace,
            ConfigFingerprints(workspace),
            stores.policies,
            stores.grades,
            self.models,
            clock,
        )
        self.calibrations = PostgresCalibrations(self.database, answers_fingerprint(workspace))
        self.retrainer = Retrainer(
            self.models, stores.reviewed_examples, stores.policies, Audit(self.database)
        )
        self.background_retraining = BackgroundRetraining(self.retrainer, environment)
        exit_stack.callback(self.background_retraining.close)
        enricher = Enricher(self.assistant, stores.event_store, clock)
        self.ingestor = Ingestor(
            stores.document_store,
            stores.customers,
            self.encoder,
            settings,
            clock,
            enricher,
            stores.message_keys,
        )
        self.publisher = EventPublisher(
            stores.event_store, stores.attachments, self.broker, self.processor, clock
        )
        exit_stack.callback(self.publisher.close)
        self.retrier = DeadLetterRetrier(self.processor, self.publisher, self.ingestor)

    def successor(self, workspace: Workspace, exit_stack: ExitStack) -> "App":
        """An App for a changed workspace. It reuses the loaded models and the database."""
        return App(self.environment, workspace, self.resources, exit_stack, self.clock)

    def processor(self) -> Processor:
        """A method, so that callers can hold it without building the stages yet."""
        return self._processor

    def kafka_consumer(self) -> StageConsumer:
        return StageConsumer(self.processor(), self.ingestor, self.stores.inbox)

    def dry_run(self) -> DryRun:
        self._index_outdated_docs()
        return DryRun(
            self._dependencies.pipeline, self.clock, self.workspace.settings.replies.settle
        )

    @cached_property
    def check_loader(self) -> CheckContextLoader:
        return self._dependencies.check_loader(self.stores.event_store)

    @property
    def records(self) -> RecordFinder:
        return self._dependencies.records

    @cached_property
    def gap_checker(self) -> GapChecker:
        resources = self.resources
        return GapChecker(
            self.database,
            self.stores.event_store,
            self.workspace,
            resources.indexes,
            Answerer(self.encoder, resources.reranker, resources.entailment, DEFAULT_MODEL),
            self.calibrations,
            self.assistant.has("translate"),
            self.clock,
        )

    @cached_property
    def connections(self) -> ConnectionManager:
        return ConnectionManager(
            {name: self.open_connection(name) for name in self.workspace.settings.connections}
        )

    def open_connection(self, name: str) -> ActiveConnection:
        settings = self.workspace.settings.connections[name]
        connector = self._exit_stack.enter_context(closing(open_connector(name, settings)))
        return ActiveConnection(
            name,
            settings,
            connector,
            self.database,
            self.stores.event_store,
            self.publisher,
            self.clock,
        )

    @cached_property
    def _processor(self) -> Processor:
        stores = self.stores
        self._index_outdated_docs()
        stores.history.save_workspace(self.workspace)
        answers = AnswerLearner(
            self.workspace,
            stores.event_store,
            self.resources.indexes,
            self.encoder,
            stores.document_store,
            self.calibrations,
        )
        learner = Learner(
            stores.event_store,
            answers,
            stores.past_tickets,
            self.encoder,
            stores.grades,
            stores.reviewed_examples,
            stores.move_corrections,
        )
        deliverer = Deliverer(
            self.check_loader,
            self._dependencies.records,
            stores.controls,
            self._integrations.workflows,
        )
        pipeline = self._dependencies.pipeline(
            stores.event_store,
            stores.controls,
            Accounts(self.database).enabled,
            deliver=deliverer,
            learn=learner,
        )
        pipeline = replace(
            pipeline, announcer=EndingAnnouncer(self.workspace.settings.replies.quiet)
        )
        return Processor(
            pipeline, stores.event_store, stores.crash_counter, self.clock, self.resources.observers
        )

    @cached_property
    def _dependencies(self) -> StageDependencies:
        return StageDependencies(
            self.workspace,
            self.encoder,
            self.resources.reranker,
            self.resources.entailment,
            self.assistant,
            self.models,
            self.stores.document_store,
            self.resources.indexes,
            RecordFinder(
                self.stores.customers,
                self._integrations.sources,
                self.workspace.settings.shared_records,
            ),
            self.stores.past_tickets,
            Granter(self.stores.policies, ConfigFingerprints(self.workspace)),
            self.calibrations,
            self.stores.move_corrections,
        )

    @cached_property
    def _integrations(self) -> Integrations:
        return self._given_integrations or open_integrations(
            self.workspace.settings, self._exit_stack
        )

    def _index_outdated_docs(self) -> None:
        if self.stores.document_store.next_outdated():
            log.info("Indexing docs again, because the encoder or the method has changed.")
            self.ingestor.index_outdated()
        self.stores.document_store.update_entries()


@contextmanager
def open_app(environment: Environment | None = None, clock: Clock = system_clock) -> Iterator[App]:
    environment = environment or read_environment()
    workspace = load_workspace(environment.workspace.resolve())
    with open_database(environment) as database, ExitStack() as stack:
        resources = Resources.of(environment, workspace, database)
        yield App(environment, workspace, resources, stack, clock)
