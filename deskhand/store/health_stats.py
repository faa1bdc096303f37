"""How the whole installation is doing, across tenants."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from deskhand.domain.topics import STAGES, TOPICS
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "health_stats")


@dataclass(frozen=True)
class HealthStats:
    waiting: dict[str, tuple[int, timedelta]]
    """By stage, the stored events that are due, and how long the oldest has been."""
    server: str
    dead_letters: int
    undelivered: int
    needing_person: int
    overdue: int


def read_health_stats(database: Database, now: datetime) -> HealthStats:
    with database.as_service() as connection:
        rows = connection.execute(_SQL["waiting"], [now]).fetchall()
        [counts] = connection.execute(_SQL["counts"], [now])
    waiting = dict.fromkeys(STAGES, (0, timedelta()))
    for topic, count, oldest in rows:
        stage = str(TOPICS[topic].reader)
        waiting[stage] = waiting[stage][0] + count, max(waiting[stage][1], now - oldest)
    return HealthStats(waiting, *counts)
