"""Passages of the docs for an agent's reply: those that a search finds, and those in conflict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.context.answers.plain_text import as_sent, without_tables
from deskhand.context.answers.suggestions import suggested_quotes
from deskhand.context.applicability import why_inapplicable, why_outdated
from deskhand.context.request import ContextRequest
from deskhand.context.search.query import Query
from deskhand.context.search.tenant_index import IndexCache, TenantIndex
from deskhand.domain.audience import may_see
from deskhand.domain.documents import DocumentInfo
from deskhand.domain.evidence import Conflict, Profile
from deskhand.domain.payloads import Context
from deskhand.domain.staff import Staff
from deskhand.domain.util.keyed_locks import cached_per_instance

_MAX_RESULTS = 5


@dataclass(frozen=True)
class PassageView:
    source_id: str
    title: str
    url: str | None
    updated_at: datetime | None
    text: str
    is_for_customer: bool
    caution: str | None
    """Why it may not hold for this customer today."""


@dataclass(frozen=True)
class ConflictView:
    conflict: Conflict
    sides: Sequence[PassageView]


@dataclass(frozen=True)
class PassageFinder:
    indexes: IndexCache
    staff: Staff
    context: Context | None
    """Of the request that a reply would answer. Without one, only public docs can be sent."""
    now: datetime

    def search(self, text: str) -> list[PassageView]:
        """The best passage of each doc that the agent may see."""
        index = self._index
        audiences = {name for name in index.audiences if self.staff.may_see([name])}
        query = Query(index.corrected(text, audiences))
        return [
            self._view(hit.document.info, quote.text)
            for found in index.search(query, audiences, _MAX_RESULTS)
            for hit, quote in suggested_quotes(query.text, [found])
        ]

    def conflicts(self) -> list[ConflictView]:
        """A doc that has since been removed is left out."""
        found = (
            (each for e in self.context.findings for each in e.conflicts) if self.context else ()
        )
        distinct = {frozenset(each.statements): each for each in found}
        return [ConflictView(each, self._sides(each)) for each in distinct.values()]

    def _sides(self, conflict: Conflict) -> list[PassageView]:
        sides = []
        for doc in self._index.index.read(sorted(conflict.statements)).values():
            if (words := conflict.statements.get(doc.info.id)) and self.staff.may_see(
                doc.info.audience
            ):
                texts = (as_sent(without_tables(each.text)) for each in doc.passages)
                passage = next((each for each in texts if as_sent(words) in each), as_sent(words))
                sides.append(self._view(doc.info, passage))
        return sides

    def _view(self, info: DocumentInfo, text: str) -> PassageView:
        profile = self.context.profile if self.context else Profile()
        now = self.now
        request = ContextRequest(self.staff.tenant, "", "", {}, profile, "", now, now, (), (), {})
        is_superseded = any(
            self.staff.may_see(each.audience)
            and not (why_outdated(each, request) or why_inapplicable(each, request))
            for each in self._index.successors(info.id)
        )
        caution = why_outdated(info, request) or why_inapplicable(info, request)
        return PassageView(
            info.id,
            info.title,
            info.url,
            info.updated_at,
            text,
            may_see(profile.audiences, info.audience),
            caution or ("superseded" if is_superseded else None),
        )

    @cached_per_instance
    def _index(self) -> TenantIndex:
        return self.indexes.current(self.staff.tenant)
