"""Small questions about what is stored."""

from collections.abc import Collection

from deskhand.domain.records import CUSTOMERS_KIND
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "lookups")
_CUSTOMERS_SUGGESTED = 200


def doc_audiences(database: Database, tenant: str, ids: Collection[str]) -> dict[str, list[str]]:
    """Those of each doc's latest version, even if it has been removed."""
    with database.as_tenant(tenant) as connection:
        return dict(connection.execute(_SQL["doc_audiences"], [tenant, list(ids)]).fetchall())


def some_customers(database: Database, tenant: str) -> dict[str, str]:
    """Names by id."""
    wanted = [tenant, CUSTOMERS_KIND, _CUSTOMERS_SUGGESTED]
    with database.as_tenant(tenant) as connection:
        return {id: name or "" for id, name in connection.execute(_SQL["some_customers"], wanted)}


def known_tenants(database: Database, names: Collection[str]) -> set[str]:
    """Those of the names that have docs, records or staff.

    The Kafka consumer uses it to read a tenant out of a key, for every topic alike.
    """
    with database.as_service() as connection:
        return {name for (name,) in connection.execute(_SQL["known_tenants"], [list(names)])}
