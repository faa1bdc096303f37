"""The long-running process: runs stages, periodic tasks and probes, and reloads the workspace."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress

from threadpoolctl import threadpool_limits

from deskhand.app.bootstrap import App
from deskhand.app.periodic import PeriodicTask, run_periodically
from deskhand.app.tasks import connection_tasks, periodic_tasks
from deskhand.app.workspace_watcher import WorkspaceWatcher
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import DeskhandError, UnavailableError
from deskhand.store.rate_limits import RateLimiter
from deskhand.streams.embedded import run_embedded
from deskhand.streams.kafka.consumer import StageConsumer
from deskhand.streams.retry import StoppedError
from deskhand.telemetry.metrics import Metrics
from deskhand.telemetry.probes import Health, serve_probes
from deskhand.workspace.settings import Workspace

_WATCH_SECONDS = 1
_GAUGE_SECONDS = 15
# Loading the entailment model stops every thread for about a second. Left to its first use, that
# would come in the midst of traffic. Done before the start, it would delay the first tickets.
PRELOAD_AFTER_SECONDS = 5
_HOUR_SECONDS = 3_600
# The files in deploy/ allow 60 s before the process is killed.
_STOP_SECONDS = 50
# A query's thread waits this long for a busy thread to release the GIL. The default is 5 ms.
_SWITCH_SECONDS = 0.001
# A batch holds far more objects than the default of 700, and frees nearly all of them by itself.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

log = logging.getLogger(__name__)


def stop_on_signal() -> threading.Event:
    """Returns an event that SIGINT and SIGTERM set. A deadline forces an exit if work hangs."""
    stop, deadline = threading.Event(), threading.Timer(_STOP_SECONDS, _exit_now)
    deadline.daemon = True

    def on_signal(*_: object) -> None:
        stop.set()
        if not deadline.is_alive():
            deadline.start()

    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, on_signal)
    return stop


def _exit_now() -> None:
    log.warning("The work in hand took over %d s, and is left to the next worker.", _STOP_SECONDS)
    os._exit(0)


class Worker:
    def __init__(self, app: App, stages: Sequence[str], stop: threading.Event) -> None:
        self.app, self._stages, self._stop = app, stages, stop
        app.database.stop_waiting_on(stop)
        self.on_change: list[Callable[[App], None]] = []
        self._health = Health(stop, app.database.is_reachable)
        # Not resolved, since a release may be put in place by swapping a link.
        self._watcher = WorkspaceWatcher(app.environment.workspace.absolute(), app.workspace)
        self._is_workspace_refused = False
        self._tasks = ExitStack()
        self._reloaded_stacks: list[ExitStack] = []

    def run(self) -> None:
        """Runs until stopped, and finishes the current batch first."""
        # Tickets are already spread over the cores, so BLAS's own threads would only compete.
        with ExitStack() as stack, suppress(StoppedError), threadpool_limits(1, "blas"):
            tasks = [PeriodicTask("reload the workspace", _WATCH_SECONDS, self._check_workspace)]
            tasks += [*self._start_telemetry(stack), *self._preloading()]
            if self.app.broker and self._stages:
                self.app.broker.ensure_topics()
            _warm_up(self.app, self._stages)
            # Otherwise every full garbage collection would walk all that has been loaded.
            gc.freeze()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            sys.setswitchinterval(_SWITCH_SECONDS)
            stack.callback(self._close)
            self._start_tasks(self.app)
            stack.enter_context(run_periodically(tasks, self._stop))
            self._run_stages()

    def _run_stages(self) -> None:
        def started() -> None:
            self._health.is_started = True
            where = " on Kafka" if self.app.broker else " with no broker"
            log.info(
                "Running %s.", ", ".join(self._stages) + where if self._stages else "no stages"
            )

        if self._stages and self.app.broker:
            # Importing Faust takes a second, which no other command should pay.
            from deskhand.streams.kafka.runner import run_agents

            broker, rates = self.app.broker, RateLimiter(self.app.database, "workers")
            asyncio.run(
                run_agents(self._stages, broker, rates, self._consumer, self._stop, started)
            )
        else:
            started()
            run_embedded(
                self._stages,
                self.app.database,
                lambda stage: self._consumer(stage).processor,
                self._stop,
            )

    def _consumer(self, stage: str) -> StageConsumer:
        """Called before each batch, so that a batch uses one version of the workspace."""
        self._health.record_activity(stage)
        return self.app.kafka_consumer()

    def _start_telemetry(self, stack: ExitStack) -> list[PeriodicTask]:
        app, environment = self.app, self.app.environment
        if environment.is_traced:
            from deskhand.telemetry.traces import Traces

            app.resources.observers.append(
                stack.enter_context(closing(Traces(environment.trace_share)))
            )
        if environment.monitor_address is None:
            return []
        metrics = Metrics(app.database, app.broker, app.clock, lambda: self._is_workspace_refused)
        app.resources.observers.append(metrics)
        host, port = environment.monitor_address
        stack.enter_context(serve_probes(host, port, self._health, metrics.registry))
        return [PeriodicTask("measure the backlog", _GAUGE_SECONDS, metrics.refresh)]

    def _preloading(self) -> list[PeriodicTask]:
        if {"assemble", "verify"}.isdisjoint(self._stages):
            return []
        preload = self.app.resources.entailment.preload
        return [PeriodicTask("load a model", _HOUR_SECONDS, preload, PRELOAD_AFTER_SECONDS)]

    def _check_workspace(self) -> None:
        try:
            if workspace := self._watcher.changed():
                self._reload(workspace)
                self._is_workspace_refused = False
        except UnavailableError:
            self._watcher.try_again()
            raise
        except DeskhandError as error:
            self._is_workspace_refused = True
            log.error("The workspace has changed, but the earlier one stays in use. %s", error)

    def _reload(self, workspace: Workspace) -> None:
        """The old App keeps working until the new one is ready, including its intent model."""
        with ExitStack() as stack:
            app = self.app.successor(workspace, stack)
            _warm_up(app, self._stages)
            self._reloaded_stacks.append(stack.pop_all())
        self._tasks.close()
        self.app = app
        for listener in self.on_change:
            listener(app)
        self._start_tasks(app)
        log.info("Now using version %s of the workspace.", workspace.version)
        # The previous App may still be finishing a batch, but older ones can be closed.
        while len(self._reloaded_stacks) > 2:
            self._reloaded_stacks.pop(0).close()

    def _start_tasks(self, app: App) -> None:
        if self._stages:
            self._tasks.enter_context(run_periodically(periodic_tasks(app), threading.Event()))

    def _close(self) -> None:
        for each in (self._tasks, *self._reloaded_stacks):
            each.close()


def _warm_up(app: App, stages: Sequence[str]) -> None:
    """Loads what the stages need, so that a bad model or a missing secret fails at start-up."""
    app.processor()
    connection_tasks(app)
    if not {"interpret", "assemble", "learn", "ingest"}.isdisjoint(stages):
        app.encoder.encode([""])
    if "interpret" in stages:
        app.models.active(DEFAULT_TENANT)
    if "assemble" in stages:
        app.resources.reranker.score([("", "")])
        app.resources.indexes.current(DEFAULT_TENANT)
