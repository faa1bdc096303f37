"""Raises an incident when new questions make a burst, and finds the log error behind it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from deskhand.context.logs import group_repeats
from deskhand.context.records import ROUTINE_LEVELS
from deskhand.domain.records import LogLine
from deskhand.insights import bursts
from deskhand.insights.bursts import HISTORY, Burst, Traffic
from deskhand.insights.projections import decode_vectors
from deskhand.store.database import Database
from deskhand.store.erasure_waits import skip_during_erasure
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "incidents")
# Older tickets are history that has just been imported, and too late to raise anything about.
_MAX_AGE = timedelta(days=1)
_MAX_QUESTIONS_COMPARED = 10_000
_CUSTOMERS_COMPARED = 100
# People notice a fault some time after it, and keep trying for a while after they have written.
_BEFORE_WRITING, _AFTER_WRITING = timedelta(days=2), timedelta(hours=1)

QuestionKey = tuple[str, str]


class IncidentDetector:
    def __init__(self, database: Database, encoder_name: str) -> None:
        self._database, self._encoder_name = database, encoder_name

    def examine(self, now: datetime) -> None:
        with self._database.as_service() as connection:
            tenants = connection.execute(_SQL["tenants_to_examine"]).fetchall()
        for (tenant,) in tenants:
            with skip_during_erasure():
                while self._examine_batch(tenant, now):
                    pass

    def link_log_errors(self, now: datetime) -> None:
        """Logs can arrive later than the tickets that they explain."""
        with self._database.as_service() as connection:
            active = connection.execute(_SQL["recently_active"], [now - _MAX_AGE]).fetchall()
        for tenant, number in active:
            with skip_during_erasure(), self._database.as_tenant(tenant) as connection:
                _link_error(connection, tenant, number)

    def _examine_batch(self, tenant: str, now: datetime) -> bool:
        """Examines a batch under a lock, in one transaction. Returns whether there was one."""
        with self._database.as_tenant(tenant) as connection:
            if connection.execute(_SQL["try_lock"], [tenant]).fetchone() != (True,):
                return False
            taken = connection.execute(_SQL["take_questions"], [tenant]).fetchall()
            if fresh := {(thread, id): at for thread, id, at in taken if now - at <= _MAX_AGE}:
                keys, traffic = self._traffic(connection, tenant, list(fresh.values()))
                recorder = _IncidentRecorder(connection, tenant, keys, now)
                for row in (row for row, key in enumerate(keys) if key in fresh):
                    if burst := bursts.burst_at(traffic, row):
                        recorder.add(burst)
                for number in recorder.changed:
                    _link_error(connection, tenant, number)
        return bool(taken)

    def _traffic(
        self, connection: PgConnection, tenant: str, times: Sequence[datetime]
    ) -> tuple[list[QuestionKey], Traffic]:
        wanted = {
            "tenant": tenant,
            "encoder": self._encoder_name,
            "since": min(times) - HISTORY,
            "until": max(times),
            "limit": _MAX_QUESTIONS_COMPARED,
        }
        rows = connection.execute(_SQL["traffic"], wanted, binary=True).fetchall()[::-1]
        traffic = Traffic(
            vectors=decode_vectors([row[4] for row in rows]),
            seconds=np.array([row[2].timestamp() for row in rows]),
            senders=np.unique([row[3] for row in rows], return_inverse=True)[1],
        )
        return [row[:2] for row in rows], traffic


class _IncidentRecorder:
    """A burst that overlaps an incident continues it, even a closed one, so it is raised once."""

    def __init__(
        self, connection: PgConnection, tenant: str, keys: Sequence[QuestionKey], now: datetime
    ) -> None:
        self._connection, self._tenant, self._keys, self._now = connection, tenant, keys, now
        rows = connection.execute(_SQL["recent_members"], [tenant, now - 2 * _MAX_AGE])
        self._incidents: dict[QuestionKey, int] = {row[:2]: row[2] for row in rows}
        self.changed: set[int] = set()

    def add(self, burst: Burst) -> None:
        neighbours = [self._keys[row] for row in burst.neighbours]
        number = bursts.continued_incident(map(self._incidents.get, neighbours))
        if number is None and self._is_follow_up(neighbours):
            return
        number = number or self._create_incident(burst)
        members = (self._keys[row] for row in burst.members)
        if new := [key for key in members if key not in self._incidents]:
            joining = {"threads": [key[0] for key in new], "ids": [key[1] for key in new]}
            self._connection.execute(
                _SQL["add_members"], {"tenant": self._tenant, "incident": number, **joining}
            )
            self._incidents |= dict.fromkeys(new, number)
            self.changed.add(number)

    def _is_follow_up(self, neighbours: Sequence[QuestionKey]) -> bool:
        """Customers who got one bulk reply write back together, which is not a new incident."""
        threads = {thread for thread, _ in self._incidents}
        return 2 * sum(thread in threads for thread, _ in neighbours) > len(neighbours)

    def _create_incident(self, burst: Burst) -> int:
        sizes = {"seen": len(burst.members), "usual": burst.usual}
        [(number,)] = self._connection.execute(
            _SQL["create"], {"tenant": self._tenant, "now": self._now, **sizes}
        )
        return int(number)


def customer_errors(
    connection: PgConnection, tenant: str, wrote_at: Mapping[str, datetime]
) -> dict[str, list[LogLine]]:
    """These customers' warnings and errors around the time that each wrote, by kind."""
    wanted = {
        "tenant": tenant,
        "customers": list(wrote_at),
        "times": list(wrote_at.values()),
        "before": _BEFORE_WRITING,
        "after": _AFTER_WRITING,
        "routine": list(ROUTINE_LEVELS),
    }
    return dict(
        group_repeats([LogLine(**body) for (body,) in connection.execute(_SQL["errors"], wanted)])
    )


def _link_error(connection: PgConnection, tenant: str, number: int) -> None:
    incident = {"tenant": tenant, "number": number, "limit": _CUSTOMERS_COMPARED}
    members = dict[str, datetime](connection.execute(_SQL["member_customers"], incident))
    others = dict[str, datetime](connection.execute(_SQL["earlier_customers"], incident))
    errors = customer_errors(connection, tenant, members)
    usual = customer_errors(connection, tenant, others)
    key = bursts.shared_error(
        _customer_counts(errors), len(members), _customer_counts(usual), len(others)
    )
    code = errors[key][0].code if key else None
    connection.execute(_SQL["link_error"], {**incident, "key": key, "code": code})


def _customer_counts(errors: Mapping[str, Sequence[LogLine]]) -> dict[str, int]:
    return {key: len({line.customer_id for line in lines}) for key, lines in errors.items()}
