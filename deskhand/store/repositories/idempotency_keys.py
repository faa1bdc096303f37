"""Remembers which ticket each of the API's idempotency keys was first sent with."""

from datetime import datetime

from deskhand.domain.base import digest
from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "idempotency_keys")


class IdempotencyKeys(Repository):
    def claim(self, key: str, ticket: AnyEvent) -> datetime:
        """Returns when the key was first used, and refuses it for any other ticket."""
        content = digest(ticket.data.model_dump(mode="json", exclude_defaults=True))
        values = [ticket.tenant, key, content, ticket.time]
        [(first_content, used_at)] = self._query(ticket.tenant, _SQL["claim"], values)
        if first_content != content:
            raise InputError(
                "This Idempotency-Key was used for a ticket with other fields, so nothing was "
                "added. Retry with the same body, or choose a new key for a new ticket."
            )
        first_used: datetime = used_at
        return first_used
