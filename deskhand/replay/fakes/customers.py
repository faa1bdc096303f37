"""Serves the reads about a customer that a change causes and that were not recorded."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from deskhand.context.live_sources import SourceDownError
from deskhand.domain.evidence import SimilarTicket
from deskhand.domain.models import Vectors
from deskhand.domain.ports import MAX_ROWS, Lookup
from deskhand.domain.records import LogLine, Record
from deskhand.domain.snapshots import CustomerSnapshot
from deskhand.replay.archive import Archive
from deskhand.replay.fakes.current_case import CurrentCase
from deskhand.workspace.playbooks import RecordsNeed
from deskhand.workspace.settings import SourceSettings, Workspace


@dataclass(frozen=True)
class PastCustomers:
    current_case: CurrentCase
    archive: Archive
    workspace: Workspace

    def kinds(self, tenant: str, customer_id: str) -> list[str]:
        snapshot = self._snapshot(customer_id)
        return sorted({each.kind for each in snapshot.records}) if snapshot else []

    def records(self, tenant: str, customer_id: str, kind: str) -> list[Record]:
        if (snapshot := self._snapshot(customer_id)) is None:
            return []
        found = [each for each in snapshot.records if each.kind == kind][: MAX_ROWS + 1]
        # Importing an unchanged record again overwrites its date.
        is_redated = any(each.updated_at and each.updated_at > snapshot.at for each in found)
        if is_redated and self._has_max_age(kind):
            self.current_case.state.report_missing(f"how fresh the customer's {kind} were")
        return found

    def shared(self, tenant: str, kind: str, ids: Collection[str] | None) -> list[Record]:
        state = self.current_case.state
        if (found := self.archive.shared_records(state.case, kind, ids)) is None:
            state.report_missing(f"the shared {kind} that were not read at the time")
        return found or []

    def log_lines(
        self, tenant: str, customer_id: str, since: datetime, until: datetime
    ) -> list[LogLine]:
        if (snapshot := self._snapshot(customer_id)) is None:
            return []
        if since < snapshot.logs_from:
            self.current_case.state.report_missing("log lines that have expired")
        return [each for each in snapshot.log_lines if since <= each.time <= until]

    def customers_with_email(self, tenant: str, email: str) -> list[Record]:
        self.current_case.state.report_missing("which customer had the sender's address")
        return []

    def belonging_to_others(
        self, tenant: str, customer_id: str | None, names: Collection[str]
    ) -> set[str]:
        self.current_case.state.report_missing(
            "whether an id or address in the reply was another customer's"
        )
        return set()

    def _snapshot(self, customer_id: str) -> CustomerSnapshot | None:
        state = self.current_case.state
        state.snapshot = state.snapshot or self.archive.customer_snapshot(state.case)
        if state.snapshot and state.snapshot.customer_id == customer_id:
            return state.snapshot
        state.report_missing("the records and logs of a customer whom the sender was not taken for")
        return None

    def _has_max_age(self, kind: str) -> bool:
        return any(
            isinstance(need, RecordsNeed) and need.max_age and (need.kind or name) == kind
            for playbook in self.workspace.playbooks.values()
            for name, need in playbook.needs.items()
        )


@dataclass(frozen=True)
class UnrecordedSource:
    """In place of a live source. It is reached only when no recorded answer fits."""

    current_case: CurrentCase
    kind: str
    settings: SourceSettings

    @property
    def fingerprint(self) -> str:
        return self.settings.fingerprint

    def serves(self, tenant: str) -> bool:
        return tenant in self.settings.tenants

    def start(self, lookup: Lookup, now: datetime) -> Callable[[], list[Record]]:
        return self._fail

    def _fail(self) -> list[Record]:
        self.current_case.state.report_missing(
            f"what the live source {self.kind} would have answered"
        )
        raise SourceDownError("its answer was not recorded")


class NoPastTickets:
    """Similar tickets are recorded whenever there are any, so no record means none."""

    def similar(self, tenant: str, vectors: Vectors) -> list[list[SimilarTicket]]:
        return [[] for _ in vectors]
