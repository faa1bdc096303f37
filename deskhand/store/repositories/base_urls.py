"""Where each file or folder of docs is published."""

from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "base_urls")


class BaseUrlStore(Repository):
    def by_origin(self, tenant: str) -> dict[str, str]:
        return dict(self._query(tenant, _SQL["by_origin"], [tenant]))

    def save(self, tenant: str, origin: str, base_url: str) -> None:
        self._query(tenant, _SQL["save"], [tenant, origin, base_url])

    def rename_origin(self, tenant: str, old: str, new: str) -> None:
        self._query(tenant, _SQL["rename_origin"], {"tenant": tenant, "old": old, "new": new})
