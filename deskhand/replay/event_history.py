"""Reads the event log and the sources as they stood."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from deskhand.domain.events import AnyEvent, parse_event
from deskhand.domain.models import Example
from deskhand.domain.recorded_reads import StageInputs
from deskhand.domain.records import LogLine, Record
from deskhand.domain.snapshots import ApprovalSnapshot, DocSnapshot, DocSpan, ModelSnapshot
from deskhand.store.database import Database
from deskhand.store.queries import load_queries
from deskhand.store.repositories.customer_data import MAX_LOG_LINES
from deskhand.store.repositories.documents import APPROVALS_PER_DOC
from deskhand.training.model_store import ModelStore
from deskhand.training.reviewed_examples import PostgresReviewedExamples

_SQL = load_queries(__package__, "event_history")
_PER_QUERY = 100


class Logged(NamedTuple):
    event: AnyEvent
    witness: StageInputs | None
    stored_at: datetime


@dataclass(frozen=True)
class EventFilter:
    """Which tickets' events to read. An unset field lets all through."""

    since: datetime | None = None
    until: datetime | None = None
    ids: list[str] | None = None
    named: list[str] | None = None
    """Ids of tickets or of conversations."""
    kept: bool = False


@dataclass(frozen=True)
class EventHistory:
    database: Database

    def tickets(self, tenant: str, wanted: EventFilter) -> Iterator[tuple[str, list[Logged]]]:
        """The id of each ticket's event, in the order of arrival, with its whole conversation."""
        [(end,)] = self._rows(tenant, "log_end", [])
        page = {**vars(wanted), "tenant": tenant, "end": end, "limit": _PER_QUERY, "after": 0}
        while rows := self._rows(tenant, "tickets", page):
            threads = self._threads(tenant, {thread for _, _, thread in rows})
            yield from ((id, threads[thread]) for _, id, thread in rows if threads[thread])
            page["after"] = rows[-1][0]

    def workspace_files(self, version: str) -> dict[str, str] | None:
        with self.database.as_service() as connection:
            row = connection.execute(_SQL["workspace"], [version]).fetchone()
        return row[0] if row else None

    def docs_revision(self, tenant: str) -> int:
        return next((number for (number,) in self._rows(tenant, "docs_revision", [tenant])), 0)

    def doc_spans(self, tenant: str, first: int, last: int) -> list[DocSpan]:
        wanted = {"tenant": tenant, "first": first, "last": last}
        return [DocSpan(*row) for row in self._rows(tenant, "doc_spans", wanted)]

    def docs(self, tenant: str, spans: Sequence[DocSpan]) -> Iterator[DocSnapshot]:
        for start in range(0, len(spans), _PER_QUERY):
            ids, revisions, _ = zip(*spans[start : start + _PER_QUERY], strict=True)
            for row in self._rows(tenant, "docs", [list(ids), list(revisions), tenant]):
                yield DocSnapshot(**dict(zip(DocSnapshot.model_fields, row, strict=True)))

    def approvals(self, tenant: str, first: int, last: int) -> list[ApprovalSnapshot]:
        """Those that were in use at any of these revisions."""
        wanted = {"tenant": tenant, "first": first, "last": last, "per_doc": APPROVALS_PER_DOC}
        return [
            ApprovalSnapshot(**dict(zip(ApprovalSnapshot.model_fields, row, strict=True)))
            for row in self._rows(tenant, "approvals", wanted)
        ]

    def model(self, owner: str, number: int) -> ModelSnapshot | None:
        store = ModelStore(self.database)
        recipe = next((v.recipe for v in store.versions(owner) if v.number == number), None)
        if recipe is None:
            return None
        reviewed = PostgresReviewedExamples(self.database).until(owner, recipe.reviewed_until)
        return ModelSnapshot(
            playbook_digest=recipe.playbook_digest,
            base_encoder=recipe.base_encoder,
            target_precision=recipe.target_precision,
            teams=tuple(recipe.teams),
            weights=store.weights(owner, number),
            history=tuple(store.examples(owner, recipe.dataset)),
            reviewed=tuple(Example(e.text, e.intent) for e in reviewed if not e.held_out),
        )

    def records(self, tenant: str, customer_id: str, at: datetime) -> list[Record]:
        rows = self._rows(
            tenant, "records", {"tenant": tenant, "customer_id": customer_id, "at": at}
        )
        return [Record(**body, updated_at=updated_at) for body, updated_at in rows]

    def people(self, tenant: str) -> Iterator[tuple[str | None, dict[str, Any]]]:
        """Each customer's and each sender's id, with what is known of them."""
        with self.database.as_tenant(tenant) as connection:
            connection.execute(_SQL["be_patient"])
            yield from connection.cursor().stream(_SQL["people"], {"tenant": tenant})

    def telling_columns(self, tenant: str) -> list[str]:
        with self.database.as_tenant(tenant) as connection:
            connection.execute(_SQL["be_patient"])
            return [name for (name,) in connection.execute(_SQL["telling_columns"], [tenant])]

    def log_lines(self, tenant: str, customer_id: str, at: datetime) -> list[LogLine]:
        wanted = {"tenant": tenant, "customer_id": customer_id, "at": at, "limit": MAX_LOG_LINES}
        return [LogLine(**body) for (body,) in self._rows(tenant, "log_lines", wanted)]

    def _threads(self, tenant: str, ids: Collection[str]) -> dict[str, list[Logged]]:
        threads: dict[str, list[Logged]] = defaultdict(list)
        for body, witness, stored_at in self._rows(tenant, "threads", [tenant, list(ids)]):
            event, seen = parse_event(body), witness and StageInputs.model_validate(witness)
            threads[event.subject].append(Logged(event, seen, stored_at))
        return threads

    def _rows(self, tenant: str, query: str, parameters: Any) -> list[Any]:
        with self.database.as_tenant(tenant) as connection:
            # Planned for its own values, so that the filters that are unset cost nothing.
            return connection.execute(
                _SQL[query], parameters, prepare=False, binary=True
            ).fetchall()
