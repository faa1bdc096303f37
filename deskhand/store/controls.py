"""The limits that every worker shares: the kill switch, claims on calls, the token budget."""

from datetime import datetime
from typing import Literal

from deskhand.domain.ports import CallClaim, CallState, Invocation, Restore
from deskhand.store.auth.audit import COMMAND_LINE, record_in
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

EVERY_TENANT = "*"

_SQL = load_queries(__package__, "controls")


class PostgresControls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def is_paused(self, tenant: str) -> bool:
        with self._database.as_service() as connection:
            return connection.execute(_SQL["is_paused"], [tenant]).fetchone() == (True,)

    def paused(self) -> list[str]:
        with self._database.as_service() as connection:
            return [tenant for (tenant,) in connection.execute(_SQL["paused"])]

    def set_paused(self, paused: bool, tenant: str = EVERY_TENANT, who: str = COMMAND_LINE) -> None:
        """A pause of every tenant goes on the record of each that has someone to read it."""
        what, is_all = "paused sending" if paused else "resumed sending", tenant == EVERY_TENANT
        with self._database.as_service() as connection:
            connection.execute(_SQL["set_paused"], [tenant, paused])
            told = connection.execute(_SQL["staffed_tenants"]).fetchall() if is_all else [(tenant,)]
            for (each,) in told:
                record_in(connection, each, who, what, "every tenant" if is_all else "")

    def last_restore(self) -> Restore | None:
        with self._database.as_service() as connection:
            row = connection.execute(_SQL["last_restore"]).fetchone()
        return Restore(*row) if row else None

    def finish_restore(self, now: datetime) -> bool:
        """Says whether one was unfinished."""
        with self._database.as_service() as connection:
            return connection.execute(_SQL["finish_restore"], [now]).rowcount > 0

    def has_called(self, tenant: str, thread_id: str, since: datetime) -> bool:
        with self._database.as_tenant(tenant) as connection:
            found = connection.execute(_SQL["has_called"], [tenant, thread_id, since])
            return found.fetchone() == (True,)

    def claim_of(self, invocation: Invocation) -> CallClaim | None:
        call = [invocation.tenant, invocation.key, invocation.action_id]
        with self._database.as_tenant(invocation.tenant) as connection:
            row = connection.execute(_SQL["claim_of"], call).fetchone()
        return CallClaim(*row) if row else None

    def claim(
        self, invocation: Invocation, per_day: int, now: datetime
    ) -> Literal["claimed", "in_doubt", "duplicate", "over_limit"]:
        call = {**vars(invocation), "key": invocation.key, "now": now}
        with self._database.as_tenant(invocation.tenant) as connection:
            connection.execute(_SQL["take_turn"], call)
            for (state,) in connection.execute(_SQL["earlier_call"], call):
                return "in_doubt" if state == "in_doubt" else "duplicate"
            [(count,)] = connection.execute(_SQL["calls_today"], call)
            if count >= per_day:
                return "over_limit"
            connection.execute(_SQL["claim"], call)
        return "claimed"

    def settle(self, invocation: Invocation, state: CallState) -> None:
        with self._database.as_tenant(invocation.tenant) as connection:
            connection.execute(_SQL["settle"], [state, invocation.tenant, invocation.key])


class PostgresBudget:
    def __init__(self, database: Database, daily_tokens: int) -> None:
        self._database, self._daily_tokens = database, daily_tokens

    def remaining(self, tenant: str) -> int:
        with self._database.as_tenant(tenant) as connection:
            [(spent,)] = connection.execute(_SQL["tokens_today"], [tenant])
        return self._daily_tokens - int(spent)

    def spend(self, tenant: str, tokens: int) -> None:
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["spend"], [tenant, tokens])
