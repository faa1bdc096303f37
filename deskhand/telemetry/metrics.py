"""Prometheus metrics: counters for this process, and gauges for the whole installation."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Protocol

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from deskhand.domain.actions import Escalate
from deskhand.domain.errors import UnavailableError
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import DeadLetter, Undelivered, Verdict
from deskhand.domain.topics import STAGES
from deskhand.domain.util.clock import Clock
from deskhand.store.database import Database
from deskhand.store.health_stats import read_health_stats
from deskhand.telemetry.batches import Batch

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


class BrokerStatus(Protocol):
    def group_stats(self) -> dict[str, tuple[int, int]]:
        """By stage, its workers and the messages that they have yet to acknowledge."""


class Metrics(Collector):
    def __init__(
        self,
        database: Database,
        broker: BrokerStatus | None,
        clock: Clock,
        is_workspace_refused: Callable[[], bool],
    ) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._database, self._broker, self._clock = database, broker, clock
        self._gauges: list[GaugeMetricFamily] = []
        self.registry.register(self)
        self._batches = self._histogram("stage_seconds", "A batch's time in a stage.")
        self._waits = self._histogram("wait_seconds", "An event's wait for its stage.")
        self._events = self._counter("events", "Events handled.", "stage")
        self._verdicts = self._counter("verdicts", "Verdicts on actions.", "type", "status")
        self._checks = self._counter("failed_checks", "Checks that blocked an action.", "check")
        self._escalations = self._counter("escalations", "Hand-overs to a person.", "reason")
        self._dead_letters = self._counter("set_aside", "Events that a stage failed on.", "stage")
        self._undelivered = self._counter("miscarried", "Replies not delivered.", "cause")
        help_text = "Whether the workspace's files differ from those in use, because of a fault."
        refused = Gauge("deskhand_workspace_refused", help_text, registry=self.registry)
        refused.set_function(is_workspace_refused)
        # Start the counters at zero, or Prometheus's rate() would miss their first event.
        for stage in STAGES:
            self._events.labels(stage)
            self._dead_letters.labels(stage)

    def __call__(self, batch: Batch) -> None:
        self._batches.labels(batch.stage).observe(batch.seconds)
        self._events.labels(batch.stage).inc(len(batch.inputs))
        for event in batch.inputs:
            due = event.data.due_at if event.topic.timer else event.time
            wait = max(batch.started_at - due, timedelta())
            self._waits.labels(batch.stage).observe(wait.total_seconds())
            if isinstance(event.data, Undelivered):
                self._undelivered.labels(event.data.cause).inc()
        for event in batch.outputs:
            self._count(event)

    def collect(self) -> list[GaugeMetricFamily]:
        """Every process reports the same gauges, so query their maximum and not their sum."""
        return self._gauges

    def refresh(self) -> None:
        """Runs apart from scrapes, so that a server which is down cannot make them time out."""
        up = GaugeMetricFamily("deskhand_server_up", "Whether it answered.", labels=["server"])
        gauges, readings = [up], {"postgres": self._postgres_gauges()}
        if self._broker:
            readings["kafka"] = _kafka_gauges(self._broker)
        for server, reading in readings.items():
            try:
                gauges += list(reading)
            except UnavailableError:
                up.add_metric([server], 0)
            else:
                up.add_metric([server], 1)
        self._gauges = gauges

    def _postgres_gauges(self) -> Iterator[GaugeMetricFamily]:
        stats = read_health_stats(self._database, self._clock())
        counts = {stage: float(count) for stage, (count, _) in stats.waiting.items()}
        ages = {stage: age.total_seconds() for stage, (_, age) in stats.waiting.items()}
        yield _by_stage("backlog", "Stored events that are due.", counts)
        yield _by_stage("backlog_seconds", "How long the oldest of those has been due.", ages)
        for name, help_text, value in (
            ("dead_letters", "Those that nobody has retried or dismissed.", stats.dead_letters),
            ("undelivered", "Messages that failed or are in doubt.", stats.undelivered),
            ("queue", "Conversations that need a person.", stats.needing_person),
            ("overdue", "Those of them that are past their deadline.", stats.overdue),
        ):
            yield GaugeMetricFamily(f"deskhand_{name}", help_text, value)

    def _count(self, event: AnyEvent) -> None:
        match event.data:
            case DeadLetter(stage=stage):
                self._dead_letters.labels(stage).inc()
            case Verdict(action=action, approved_by=reviewer):
                is_approved = reviewer and action.status != "blocked"
                self._verdicts.labels(
                    action.type, "approved" if is_approved else action.status
                ).inc()
                for check in {each.check for each in action.checks}:
                    self._checks.labels(check).inc()
                if isinstance(action, Escalate):
                    self._escalations.labels(action.reason).inc()

    def _counter(self, name: str, help_text: str, *labels: str) -> Counter:
        return Counter(f"deskhand_{name}", help_text, labels, registry=self.registry)

    def _histogram(self, name: str, help_text: str) -> Histogram:
        name = f"deskhand_{name}"
        return Histogram(name, help_text, ["stage"], registry=self.registry, buckets=_BUCKETS)


def _kafka_gauges(broker: BrokerStatus) -> Iterator[GaugeMetricFamily]:
    lags = {stage: float(lag) for stage, (_, lag) in broker.group_stats().items()}
    yield _by_stage("kafka_lag", "Messages that its group has yet to acknowledge.", lags)


def _by_stage(name: str, help_text: str, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"deskhand_{name}", help_text, labels=["stage"])
    for stage, value in values.items():
        gauge.add_metric([stage], value)
    return gauge
