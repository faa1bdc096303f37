"""The docs that one staff member may see, with where each is from and how it has done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from deskhand.context.search.hits import id_of, text_of
from deskhand.context.search.query import Query
from deskhand.context.search.tenant_index import TenantIndex
from deskhand.domain.documents import DocumentInfo
from deskhand.domain.staff import Staff
from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.ingestion.articles import ARTICLE_ORIGIN
from deskhand.store.database import Database
from deskhand.store.queries import load_queries
from deskhand.text.markup.markdown import readable

PAGE_SIZE = 50

_SQL = load_queries(__package__, "knowledge")
_SEARCH_LIMIT = 20


class Usage(NamedTuple):
    replies: int
    approved: int
    rewritten: int
    rejected: int
    unhelpful: int


@dataclass(frozen=True)
class ListedDoc:
    info: DocumentInfo
    version: str
    origin: str
    added_at: datetime
    usage: Usage
    passage: str = ""
    """The one that matched a search."""

    @property
    def source(self) -> str:
        """`article`, `file`, `site`, or `feed` for a connection or the docs topic."""
        if self.origin == ARTICLE_ORIGIN:
            return "article"
        if self.origin.startswith((".", "/")):
            return "file"
        return "site" if "://" in self.origin else "feed"


@dataclass(frozen=True)
class Knowledge:
    database: Database
    staff: Staff
    since: datetime

    def page(self, number: int) -> tuple[list[ListedDoc], int]:
        """The docs by title, and how many there are on all pages."""
        return self._docs(offset=(number - 1) * PAGE_SIZE)

    def find(self, id: str) -> ListedDoc | None:
        return next(iter(self._docs(ids=[id])[0]), None)

    def search(self, text: str, index: TenantIndex) -> list[ListedDoc]:
        """Those whose title or id holds the text come first, then the search's own order."""
        hits = index.search(Query(text), self._audiences, _SEARCH_LIMIT)
        passages = {id_of(hit): readable(text_of(hit)) for hit in hits if hit.is_related}
        named, matched = self._docs(named=text)[0], self._docs(ids=list(passages))[0]
        docs = {each.info.id: each for each in (*named, *matched)}
        order = dict.fromkeys([*(each.info.id for each in named), *passages])
        return [replace(docs[id], passage=passages.get(id, "")) for id in order if id in docs]

    @cached_per_instance
    def _audiences(self) -> list[str]:
        return [name for (name,) in self._select("audiences") if self.staff.may_see([name])]

    def _docs(
        self, ids: Sequence[str] | None = None, named: str = "", offset: int = 0
    ) -> tuple[list[ListedDoc], int]:
        rows = self._select(
            "docs", audiences=self._audiences, ids=ids, named=named, offset=offset, limit=PAGE_SIZE
        )
        found = {"ids": [row[0]["id"] for row in rows], "versions": [row[1] for row in rows]}
        usage = {id: Usage(*counts) for id, *counts in self._select("usage", **found)}
        docs = [
            ListedDoc(DocumentInfo(**info), version, origin, added_at, usage[info["id"]])
            for info, version, origin, added_at, _ in rows
        ]
        return docs, rows[0][-1] if rows else 0

    def _select(self, name: str, **more: object) -> list[Any]:
        tenant, teams = self.staff.tenant, self.staff.only_teams
        parameters = {"tenant": tenant, "teams": teams and list(teams), "since": self.since, **more}
        with self.database.as_tenant(tenant) as connection:
            return connection.execute(_SQL[name], parameters, prepare=False).fetchall()
