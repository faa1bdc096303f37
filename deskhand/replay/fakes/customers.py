"""Answers what a change makes the stages ask about a customer, and they did not ask at the time."""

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
    stand: CurrentCase
    archive: Archive
    workspace: Workspace

    def records(self, tenant: str, customer_id: str, kind: str) -> list[Record]:
        if (held := self._holdings(customer_id)) is None:
            return []
        found = [each for each in held.records if each.kind == kind][: MAX_ROWS + 1]
        # Importing an unchanged record again overwrites its date.
        is_redated = any(each.updated_at and each.updated_at > held.at for each in found)
        if is_redated and self._goes_stale(kind):
            self.stand.scene.lack(f"how fresh the customer's {kind} were")
        return found

    def log_lines(
        self, tenant: str, customer_id: str, since: datetime, until: datetime
    ) -> list[LogLine]:
        if (held := self._holdings(customer_id)) is None:
            return []
        if since < held.logs_from:
            self.stand.scene.lack("log lines that have expired")
        return [each for each in held.log_lines if since <= each.time <= until]

    def customers_with_email(self, tenant: str, email: str) -> list[Record]:
        self.stand.scene.lack("which customer had the sender's address")
        return []

    def belonging_to_others(
        self, tenant: str, customer_id: str | None, names: Collection[str]
    ) -> set[str]:
        self.stand.scene.lack("whether an id or address in the reply was another customer's")
        return set()

    def _holdings(self, customer_id: str) -> CustomerSnapshot | None:
        scene = self.stand.scene
        scene.holdings = scene.holdings or self.archive.holdings(scene.case)
        if scene.holdings and scene.holdings.customer_id == customer_id:
            return scene.holdings
        scene.lack("the records and logs of a customer whom the sender was not taken for")
        return None

    def _goes_stale(self, kind: str) -> bool:
        return any(
            isinstance(need, RecordsNeed) and need.max_age and (need.kind or name) == kind
            for playbook in self.workspace.playbooks.values()
            for name, need in playbook.needs.items()
        )


@dataclass(frozen=True)
class UnaskedSource:
    """In place of a live source. It is reached only when no recorded answer fits."""

    stand: CurrentCase
    kind: str
    settings: SourceSettings

    @property
    def fingerprint(self) -> str:
        return self.settings.fingerprint

    def serves(self, tenant: str) -> bool:
        return tenant in self.settings.tenants

    def start(self, lookup: Lookup, now: datetime) -> Callable[[], list[Record]]:
        return self._give_up

    def _give_up(self) -> list[Record]:
        self.stand.scene.lack(f"what the live source {self.kind} would have answered")
        raise SourceDownError("its answer was not recorded")


class NoPastTickets:
    """Similar tickets are noted whenever there are any."""

    def similar(self, tenant: str, vectors: Vectors) -> list[list[SimilarTicket]]:
        return [[] for _ in vectors]
