"""Stores reviewers' grades of actions, and the automatic actions that nobody reviewed."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from deskhand.automation.statistics import AutomaticAction, Observation, StatsScope
from deskhand.domain.events import AnyEvent
from deskhand.domain.grants import AutomationKind, Grade
from deskhand.domain.topics import REVIEW, VERIFIED
from deskhand.store.database import Database, Rows
from deskhand.store.migrate import PgConnection
from deskhand.store.projection import Projection
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "grades")
_MAX_REVIEWS = 10_000
_MAX_ACTIONS = 2_000
_SAMPLE_RETENTION = timedelta(days=7)


class PostgresGrades:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._projection = Projection(database, "earned actions", [REVIEW, VERIFIED])

    def record(self, tenant: str, grades: Sequence[Grade], *, is_complaint: bool = False) -> None:
        rows = [
            (
                tenant,
                grade.action_id,
                grant.kind,
                grant.intent,
                grant.confidence,
                grant.basis,
                grade.finding != "right",
                grant.mode == "automatic",
                is_complaint,
            )
            for grade in grades
            if (grant := grade.grant).basis and grant.kind
        ]
        if rows:
            with self._database.as_tenant(tenant) as connection:
                connection.cursor().executemany(_SQL["record"], rows)

    def newest(self, tenant: str, kind: AutomationKind) -> int:
        """A sequence number that rises whenever a grade is added or changed."""
        [(seq,)] = self._select("newest", tenant, kind)
        return int(seq or 0)

    def observations(
        self, tenant: str, kind: AutomationKind, fingerprints: list[str]
    ) -> list[tuple[str, Observation]]:
        """The latest reviews, oldest first, each with its configuration fingerprint."""
        rows = self._select("observations", tenant, kind, bases=fingerprints, limit=_MAX_REVIEWS)
        return [(row[0], Observation(*row[1:])) for row in reversed(rows)]

    def catch_up(self) -> None:
        self._projection.catch_up(_record_earned, _SQL["earned_on_page"])

    def unsampled(
        self, tenant: str, kind: AutomationKind, fingerprints: list[str]
    ) -> list[AutomaticAction]:
        rows = self._select("unsampled", tenant, kind, bases=fingerprints, limit=_MAX_ACTIONS)
        return [AutomaticAction(*row) for row in reversed(rows)]

    def raise_alarms(self, tenant: str, alarms: Iterable[tuple[str, StatsScope]]) -> None:
        if rows := [(scope, tenant, action_id) for action_id, scope in alarms]:
            with self._database.as_tenant(tenant) as connection:
                connection.cursor().executemany(_SQL["raise_alarm"], rows)

    def unreviewed_samples(
        self, tenant: str, kind: AutomationKind, before: datetime, among: int
    ) -> int:
        [(count,)] = self._select("unreviewed_samples", tenant, kind, before=before, limit=among)
        return int(count)

    def expire(self, now: datetime) -> None:
        limits = {"kept": _MAX_ACTIONS, "before": now - _SAMPLE_RETENTION}
        with self._database.as_service() as connection:
            connection.execute(_SQL["forget_earned"], limits)

    def _select(self, name: str, tenant: str, kind: AutomationKind, **more: object) -> Rows:
        parameters = {"tenant": tenant, "kind": kind, **more}
        with self._database.as_tenant(tenant) as connection:
            return connection.execute(_SQL[name], parameters).fetchall()


def _record_earned(connection: PgConnection, events: list[AnyEvent]) -> None:
    rows = [
        (
            event.tenant,
            event.data.action.id,
            grant.kind,
            grant.intent,
            grant.basis,
            grant.why == "sample",
            event.time,
        )
        for event in events
        if (grant := event.data.grant) and grant.basis and grant.kind
    ]
    connection.cursor().executemany(_SQL["note_earned"], rows)
