"""The reviewed conversations that a team keeps to test changes against."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from deskhand.store.auth.audit import record_in
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "regression_cases")


class RegressionCase(NamedTuple):
    thread_id: str
    title: str
    added_by: str
    added_at: datetime


@dataclass(frozen=True)
class RegressionCases:
    database: Database
    tenant: str

    def add(self, thread_id: str, who: str) -> None:
        with self.database.as_tenant(self.tenant) as connection:
            if connection.execute(_SQL["add"], [self.tenant, thread_id, who]).rowcount:
                record_in(connection, self.tenant, who, "kept a regression case", thread_id)

    def remove(self, thread_id: str, who: str) -> bool:
        with self.database.as_tenant(self.tenant) as connection:
            if removed := connection.execute(_SQL["remove"], [self.tenant, thread_id]).rowcount:
                record_in(connection, self.tenant, who, "dropped a regression case", thread_id)
        return bool(removed)

    def has(self, thread_id: str) -> bool:
        with self.database.as_tenant(self.tenant) as connection:
            return bool(connection.execute(_SQL["has"], [self.tenant, thread_id]).rowcount)

    def all(self) -> list[RegressionCase]:
        with self.database.as_tenant(self.tenant) as connection:
            return [RegressionCase(*row) for row in connection.execute(_SQL["all"], [self.tenant])]
