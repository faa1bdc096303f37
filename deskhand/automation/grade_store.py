"""The evidence for automation: what reviewers made of actions, and which actions they never saw."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from deskhand.automation.statistics import Observation, StatsScope, Unsampled
from deskhand.domain.events import AnyEvent
from deskhand.domain.grants import AutomationKind, Grade
from deskhand.domain.topics import REVIEW, VERIFIED
from deskhand.store.database import Database
from deskhand.store.migrate import PgConnection
from deskhand.store.projection import Projection
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "grades")
_REVIEWS_WEIGHED = 10_000
_EARNED_KEPT = 2_000
_SAMPLES_KEPT_FOR = timedelta(days=7)


class PostgresGrades:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._follower = Projection(database, "earned actions", [REVIEW, VERIFIED])

    def record(self, tenant: str, grades: Sequence[Grade]) -> None:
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
            )
            for grade in grades
            if (grant := grade.grant).basis and grant.kind
        ]
        if rows:
            with self._database.as_tenant(tenant) as connection:
                connection.cursor().executemany(_SQL["record"], rows)

    def newest(self, tenant: str, kind: AutomationKind) -> int:
        """Moves with every grade that is added or changed."""
        with self._database.as_tenant(tenant) as connection:
            [(seq,)] = connection.execute(_SQL["newest"], [tenant, kind])
        return int(seq or 0)

    def observations(
        self, tenant: str, kind: AutomationKind, bases: list[str]
    ) -> list[tuple[str, Observation]]:
        """The latest, oldest first, each with its basis."""
        wanted = {"tenant": tenant, "kind": kind, "bases": bases, "limit": _REVIEWS_WEIGHED}
        with self._database.as_tenant(tenant) as connection:
            rows = connection.execute(_SQL["observations"], wanted).fetchall()
        return [(row[0], Observation(*row[1:])) for row in reversed(rows)]

    def catch_up(self) -> None:
        self._follower.catch_up(_note_earned)

    def unsampled(self, tenant: str, kind: AutomationKind, bases: list[str]) -> list[Unsampled]:
        wanted = {"tenant": tenant, "kind": kind, "bases": bases, "limit": _EARNED_KEPT}
        with self._database.as_tenant(tenant) as connection:
            rows = connection.execute(_SQL["unsampled"], wanted).fetchall()
        return [Unsampled(*row) for row in reversed(rows)]

    def raise_alarms(self, tenant: str, alarms: Iterable[tuple[str, StatsScope]]) -> None:
        if rows := [(scope, tenant, action_id) for action_id, scope in alarms]:
            with self._database.as_tenant(tenant) as connection:
                connection.cursor().executemany(_SQL["raise_alarm"], rows)

    def unreviewed_samples(
        self, tenant: str, kind: AutomationKind, before: datetime, among: int
    ) -> int:
        wanted = {"tenant": tenant, "kind": kind, "before": before, "limit": among}
        with self._database.as_tenant(tenant) as connection:
            [(count,)] = connection.execute(_SQL["unreviewed_samples"], wanted)
        return int(count)

    def expire(self, now: datetime) -> None:
        limits = {"kept": _EARNED_KEPT, "before": now - _SAMPLES_KEPT_FOR}
        with self._database.as_service() as connection:
            connection.execute(_SQL["forget_earned"], limits)


def _note_earned(connection: PgConnection, events: list[AnyEvent]) -> None:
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
        if (grant := event.data.grant) and grant.why in ("earned", "sample")
        if grant.basis and grant.kind
    ]
    connection.cursor().executemany(_SQL["note_earned"], rows)
