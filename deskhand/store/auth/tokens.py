"""The tokens with which programs use the API."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from deskhand.domain.base import storable
from deskhand.domain.errors import InputError
from deskhand.store.auth.accounts import check_name
from deskhand.store.auth.audit import record_in
from deskhand.store.auth.credentials import fingerprint, new_secret
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "tokens")
# Lets a scanner of secrets recognise one.
_PREFIX = "deskhand_"


class TokenScope(StrEnum):
    SUBMIT = "tickets:write"
    VOUCH = "tickets:vouch"
    LIST = "actions:read"
    REVIEW = "reviews:write"


@dataclass(frozen=True)
class Token:
    tenant: str
    name: str
    scopes: Sequence[str]
    created_at: datetime
    used_at: datetime | None


class Tokens(Repository):
    def add(self, tenant: str, name: str, scopes: Collection[TokenScope], by: str) -> str:
        """Returns the secret. Only its hash is stored, so it cannot be shown again."""
        check_name(name)
        if not scopes:
            raise InputError("A token needs at least one scope.")
        if TokenScope.VOUCH in scopes and TokenScope.SUBMIT not in scopes:
            raise InputError(
                f"The scope {TokenScope.VOUCH} is of use only with {TokenScope.SUBMIT}."
            )
        secret, held = _PREFIX + new_secret(), [each.value for each in TokenScope if each in scopes]
        with self._database.as_tenant(tenant) as connection:
            values = [tenant, name, fingerprint(secret), held]
            if not connection.execute(_SQL["add"], values).rowcount:
                raise InputError(f"There is already a token named {name}.")
            record_in(connection, tenant, by, "made a token", name, ", ".join(held))
        return secret

    def all(self, tenant: str) -> list[Token]:
        return [Token(*row) for row in self._query(tenant, _SQL["all"], [tenant])]

    def revoke(self, tenant: str, name: str, by: str) -> None:
        with self._database.as_tenant(tenant) as connection:
            if not connection.execute(_SQL["revoke"], [tenant, storable(name)]).rowcount:
                raise InputError(f"There is no token named {name} in the tenant {tenant}.")
            record_in(connection, tenant, by, "revoked a token", name)

    def use(self, secret: str) -> Token | None:
        rows = self._query_as_service(_SQL["use"], {"hash": fingerprint(secret)})
        return Token(*rows[0]) if rows else None
