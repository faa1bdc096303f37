"""The sites that docs come from, who is crawling each, and what is known of their pages."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from deskhand.domain.audience import StatedAccess
from deskhand.domain.base import Model, storable
from deskhand.domain.errors import DeskhandError
from deskhand.domain.util.clock import Clock
from deskhand.store.database import Database
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "sites")
LEASE_TIME = timedelta(minutes=5)


class Site(NamedTuple):
    url: str
    folder: str | None
    crawled_at: datetime | None
    problem: str | None


class SitePage(Model):
    """A page or a sitemap, as it was when it was last read."""

    url: str
    etag: str | None = None
    last_modified: str | None = None
    read_with: str = ""
    """The release that read it. Another may make something else of the same bytes."""
    is_sitemap: bool = False
    links: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()
    """Those that a sitemap index lists."""
    text_hash: str = ""
    sketch: tuple[int, ...] = ()
    """A sample of its doc's words, which tells an edit from a replacement."""
    doc_id: str | None = None
    doc_version: str | None = None
    access: StatedAccess | None = None
    """What that version of the doc says about its audience."""

    def without_validators(self) -> "SitePage":
        """So that the next crawl fetches it whole."""
        return self.model_copy(update={"etag": None, "last_modified": None})

    def without_doc(self) -> "SitePage":
        """For a page whose doc is not stored, and may be wanted later."""
        return self.without_validators().model_copy(update={"doc_id": None, "access": None})


@dataclass(frozen=True)
class Lease:
    """The sole right to change a site's docs. It lapses, so a crash holds up nobody for long."""

    id: UUID
    tenant: str
    url: str
    folder: str | None


class LeaseLostError(DeskhandError):
    pass


class SiteStore(Repository):
    def __init__(self, database: Database, clock: Clock) -> None:
        super().__init__(database)
        self._clock = clock

    def sites(self, tenant: str) -> list[Site]:
        return [Site(*row) for row in self._query(tenant, _SQL["sites"], [tenant])]

    def lease(self, tenant: str, url: str) -> Lease | None:
        """Adds the site if it is new. It takes over from a process that is not yet indexing."""
        id = uuid4()
        rows = self._query(tenant, _SQL["lease"], self._values(Lease(id, tenant, url, None)))
        return Lease(id, tenant, url, rows[0][0]) if rows else None

    def lease_due(self, interval: timedelta) -> Lease | None:
        """The site of any tenant that has waited longest, if that is `interval` or more."""
        id, now = uuid4(), self._clock()
        values = {"id": id, "now": now, "until": now + LEASE_TIME, "before": now - interval}
        rows = self._query_as_service(_SQL["lease_due"], values)
        return Lease(id, *rows[0]) if rows else None

    def renew(self, lease: Lease, *, is_indexing: bool = False) -> None:
        values = self._values(lease, is_indexing=is_indexing)
        if not self._query(lease.tenant, _SQL["renew"], values):
            raise LeaseLostError(f"Another command or worker has taken over {lease.url}.")

    def set_folder(self, lease: Lease, folder: str) -> None:
        self._query(lease.tenant, _SQL["set_folder"], self._values(lease, folder=folder))

    def release(self, lease: Lease, problem: str | None) -> None:
        """A site that has never yielded a doc is forgotten, so that a typo is not refreshed."""
        values = self._values(lease, problem=storable(problem))
        with self._database.as_tenant(lease.tenant) as connection:
            connection.execute(_SQL["delete_if_new"], values)
            connection.execute(_SQL["release"], values)

    def delete(self, lease: Lease) -> None:
        with self._database.as_tenant(lease.tenant) as connection:
            connection.execute(_SQL["delete"], self._values(lease))
            connection.execute(_SQL["forget_audience"], self._values(lease))

    def pages(self, lease: Lease) -> list[SitePage]:
        rows = self._query(lease.tenant, _SQL["pages"], self._values(lease))
        return [SitePage.model_validate(page) for (page,) in rows]

    def replace_pages(self, lease: Lease, pages: Iterable[SitePage]) -> None:
        values = self._values(lease, pages=[each.model_dump_json() for each in pages])
        with self._database.as_tenant(lease.tenant) as connection:
            connection.execute(_SQL["delete_pages"], values)
            connection.execute(_SQL["add_pages"], values)

    def _values(self, lease: Lease, **more: Any) -> dict[str, Any]:
        now = self._clock()
        return {**vars(lease), "now": now, "until": now + LEASE_TIME, **more}
