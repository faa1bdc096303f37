"""Who did what, and when."""

from deskhand.domain.base import storable
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

COMMAND_LINE = "(command line)"

_SQL = load_queries(__package__, "audit")


class Audit(Repository):
    def record(self, tenant: str, who: str, what: str, about: str = "", detail: str = "") -> None:
        """`what` is a fixed phrase, such as "paused sending". Reviews are on record already."""
        with self._database.as_tenant(tenant) as connection:
            record_in(connection, tenant, who, what, about, detail)


def record_in(
    connection: PgConnection, tenant: str, who: str, what: str, about: str = "", detail: str = ""
) -> None:
    """Records in the caller's transaction, so that a change and its entry commit together."""
    connection.execute(_SQL["record"], storable([tenant, who, what, about, detail]))
