"""Every version of each tenant's automation policy."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from deskhand.domain.grants import Policy
from deskhand.domain.util.sized_cache import SizedCache
from deskhand.store.auth.audit import record_in
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "policies")
# `verify` reads the policy for every action. It sees another process's change within this time.
_CACHE_SECONDS = 0.5
_CACHED_TENANTS = 1_000


class PolicyChange(NamedTuple):
    """An admin's change, as the audit trail has it."""

    who: str
    what: str
    about: str
    detail: str


class PostgresPolicies:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: SizedCache[str, tuple[float, Policy]] = SizedCache(_CACHED_TENANTS)

    def current(self, tenant: str) -> Policy:
        read = self._cache.get([tenant]).get(tenant)
        if read is None or time.monotonic() - read[0] > _CACHE_SECONDS:
            read = time.monotonic(), self.latest(tenant)
            self._cache.put(tenant, read, 1)
        return read[1]

    def latest(self, tenant: str) -> Policy:
        return self._one(tenant, "current")

    def version(self, tenant: str, number: int) -> Policy:
        """Version 0 is that of a tenant that has set nothing."""
        return self._one(tenant, "version", number)

    def add(
        self,
        tenant: str,
        policy: Policy,
        changes: Sequence[str],
        now: datetime,
        admin_change: PolicyChange | None = None,
    ) -> bool:
        """Returns False, and stores nothing, if another process has just taken that version."""
        row = [tenant, policy.version, policy.model_dump_json(), list(changes), now]
        with self._database.as_tenant(tenant) as connection:
            is_added = connection.execute(_SQL["add"], row).rowcount == 1
            if is_added and admin_change:
                record_in(connection, tenant, *admin_change)
        self._cache.remove(tenant)
        return is_added

    def changes(self, tenant: str, limit: int) -> list[tuple[datetime, str]]:
        with self._database.as_tenant(tenant) as connection:
            rows = connection.execute(_SQL["changes"], [tenant, limit]).fetchall()
        return [(at, change) for at, changes in rows for change in changes][:limit]

    def tenants(self) -> list[str]:
        with self._database.as_service() as connection:
            return [tenant for (tenant,) in connection.execute(_SQL["tenants"])]

    def _one(self, tenant: str, query: str, *more: int) -> Policy:
        with self._database.as_tenant(tenant) as connection:
            row = connection.execute(_SQL[query], [tenant, *more]).fetchone()
        return Policy.model_validate(row[0]) if row else Policy()
