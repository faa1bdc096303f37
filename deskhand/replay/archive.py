"""Where a replay gets the past from: the database, or a recording."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Protocol

from deskhand.automation.policy_store import PostgresPolicies
from deskhand.context.records import is_notable
from deskhand.domain.events import AnyEvent
from deskhand.domain.grants import Policy
from deskhand.domain.snapshots import (
    ApprovalSnapshot,
    CustomerSnapshot,
    DocSnapshot,
    DocSpan,
    ModelSnapshot,
)
from deskhand.replay.case import Absent, Case, CaseSelection
from deskhand.replay.event_history import EventFilter, EventHistory
from deskhand.replay.reconstruction import case_of
from deskhand.store.database import Database
from deskhand.store.repositories.customer_data import MAX_LOG_LINES
from deskhand.training.model_store import SHARED

_LOOKED_UP_AT_ONCE = 100


class Archive(Protocol):
    """One tenant's. It has no way to write."""

    tenant: str

    def holdings(self, case: Case) -> CustomerSnapshot | None: ...

    def workspace_files(self, version: str) -> Mapping[str, str] | None: ...

    def policy(self, version: int) -> Policy: ...

    def model(self, version: int) -> ModelSnapshot | None: ...

    def doc_spans(self, first: int, last: int) -> list[DocSpan]: ...

    def docs(self, spans: Sequence[DocSpan]) -> Iterator[DocSnapshot]: ...

    def approvals(self, first: int, last: int) -> list[ApprovalSnapshot]:
        """At least those that were in use at any of these revisions."""


class PostgresArchive:
    def __init__(self, database: Database, tenant: str, logs_from: datetime) -> None:
        """Log lines from before `logs_from` may have expired."""
        self.tenant, self._logs_from = tenant, logs_from
        self._past, self._policies = EventHistory(database), PostgresPolicies(database)

    def cases(self, selection: CaseSelection) -> Iterator[Case | Absent]:
        named = list(selection.tickets) or None
        wanted = EventFilter(selection.since, selection.until, named=named, kept=selection.kept)
        for id, thread in self._past.tickets(self.tenant, wanted):
            case = case_of(id, thread)
            if isinstance(case, Absent) or (case and selection.admits(case)):
                yield case

    def cases_among(
        self, tickets: Iterable[AnyEvent], selection: CaseSelection
    ) -> Iterator[Case | Absent]:
        """For tickets read from Kafka, whose times have been chosen by there."""
        untimed = replace(selection, since=None, until=None)
        own = (each for each in tickets if each.tenant == self.tenant)
        while unfound := {each.id: each.data.id for each in islice(own, _LOOKED_UP_AT_ONCE)}:
            for id, thread in self._past.tickets(self.tenant, EventFilter(ids=list(unfound))):
                del unfound[id]
                case = case_of(id, thread)
                if isinstance(case, Absent) or (case and untimed.admits(case)):
                    yield case
            for ticket_id in unfound.values():
                if not selection.tickets or ticket_id in selection.tickets:
                    yield Absent(ticket_id, "it has not been processed, or has been erased")

    def docs_revision(self) -> int:
        return self._past.docs_revision(self.tenant)

    def holdings(self, case: Case) -> CustomerSnapshot | None:
        context, at = case.outcome.context, case.assembled_at
        if context is None or (customer_id := context.profile.customer_id) is None:
            return None
        lines = self._past.log_lines(self.tenant, customer_id, at)
        is_cut = len(lines) == MAX_LOG_LINES
        return CustomerSnapshot(
            customer_id=customer_id,
            at=at,
            records=tuple(self._past.records(self.tenant, customer_id, at)),
            log_lines=tuple(filter(is_notable, lines)),
            logs_from=max(self._logs_from, lines[-1].time) if is_cut else self._logs_from,
        )

    def workspace_files(self, version: str) -> Mapping[str, str] | None:
        return self._past.workspace_files(version)

    def policy(self, version: int) -> Policy:
        return self._policies.version(self.tenant, version)

    def model(self, version: int) -> ModelSnapshot | None:
        return self._past.model(SHARED if version < 0 else self.tenant, abs(version))

    def doc_spans(self, first: int, last: int) -> list[DocSpan]:
        return self._past.doc_spans(self.tenant, first, last)

    def docs(self, spans: Sequence[DocSpan]) -> Iterator[DocSnapshot]:
        return self._past.docs(self.tenant, spans)

    def approvals(self, first: int, last: int) -> list[ApprovalSnapshot]:
        return self._past.approvals(self.tenant, first, last)
