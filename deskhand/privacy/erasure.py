"""Removes a customer or expired conversations, and leaves the tombstones that keep them gone."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from psycopg import sql
from psycopg.errors import LockNotAvailable
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from deskhand.domain.audience import audience
from deskhand.domain.base import digest
from deskhand.domain.errors import UnavailableError
from deskhand.domain.util.batching import batched
from deskhand.domain.util.strings import comparison_key
from deskhand.privacy.mentions import find_mentions
from deskhand.privacy.subject_data import SubjectData, any_of, identify
from deskhand.store.auth.audit import record_in
from deskhand.store.erasure_waits import skip_during_erasure
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.documents import bump_revisions
from deskhand.store.repositories.queue import ThreadKey
from deskhand.store.repository import Repository, fetch_rows

_SQL = load_queries(__package__, "erasure")
# A dry run's thread is not the live one of that name. A call's claim stops it being made twice.
_NOT_ERASED_BY_THREAD = frozenset({"events", "trials"})
_NOT_EXPIRED_BY_THREAD = _NOT_ERASED_BY_THREAD | {"calls"}
_EXPIRY_BATCH_SIZE = 200
_LOCK_TIMEOUT, _LOCK_RETRY_SECONDS = "2s", 0.5


@dataclass(frozen=True)
class ErasedData:
    rows: Counter[str]
    """By table."""
    mentions: dict[str, list[str]]
    """The conversations that were kept but may be theirs or name them, and what each holds."""


class TaintedModel(NamedTuple):
    """A model that learned from someone who has been erased."""

    version: int
    is_active: bool
    has_tainted_encoder: bool
    """Its encoder was tuned on their words too."""


class Erasures(Repository):
    def find(self, tenant: str, name: str, also: Sequence[str] = ()) -> SubjectData:
        """Finds a customer's data: slow, but it locks nothing. `also` names more conversations."""
        with self._database.as_tenant(tenant, writes=False) as connection:
            connection.execute(_SQL["disable_timeout"])
            subject_data = SubjectData(identify(connection, tenant, name))
            for thread in also:
                subject_data.add_conversation(connection, tenant, thread)
            subject_data.extend(connection, tenant)
        return subject_data

    def erase(self, tenant: str, subject_data: SubjectData, who: str, now: datetime) -> ErasedData:
        rows = self._erase(tenant, subject_data, who, now)
        with self._database.as_tenant(tenant, writes=False) as connection:
            connection.execute(_SQL["disable_timeout"])
            return ErasedData(rows, find_mentions(connection, tenant, subject_data))

    @retry(
        retry=retry_if_exception_type(UnavailableError), stop=stop_after_attempt(3), reraise=True
    )
    def _erase(
        self, tenant: str, subject_data: SubjectData, who: str, now: datetime
    ) -> Counter[str]:
        """Locks out writers, so that each write is either deleted or stopped by a tombstone."""
        # It takes the stronger lock itself.
        with self._database.as_tenant(tenant, writes=False) as connection:
            deletion = _Deletion(connection, tenant)
            deletion.lock_out_writers()
            subject_data.extend(connection, tenant)
            deletion.remove_person(subject_data, now)
            counts = ", ".join(
                f"{table}: {count}" for table, count in sorted(deletion.rows.items())
            )
            record_in(connection, tenant, who, "erased a customer", detail=counts)
        return deletion.rows

    def expire(self, before: datetime) -> None:
        """Removes finished conversations. They are idle, so only their own rows are locked."""
        for batch in batched(self._older_than(before), _EXPIRY_BATCH_SIZE):
            by_tenant = defaultdict(list)
            for tenant, thread in batch:
                by_tenant[tenant].append(thread)
            for tenant, threads in by_tenant.items():
                with skip_during_erasure(), self._database.as_tenant(tenant) as connection:
                    _Deletion(connection, tenant).remove_expired(threads, before)

    def tainted_models(self, tenant: str) -> list[TaintedModel]:
        rows = self._query(tenant, _SQL["tainted_models"], [tenant])
        return [TaintedModel(*row) for row in rows]

    def remove_tainted_models(self, tenant: str) -> None:
        self._query(tenant, _SQL["remove_models"], [tenant])

    def _older_than(self, before: datetime) -> Iterator[ThreadKey]:
        """The threads that may have expired. Whether each has is checked under its lock."""
        wanted = {"before": before, "limit": _EXPIRY_BATCH_SIZE}
        after = {"written_at": datetime.min.replace(tzinfo=UTC), "tenant": "", "thread_id": ""}
        while rows := self._query_as_service(
            _SQL["old_conversations"], wanted | after, prepare=False
        ):
            yield from ((tenant, thread) for _, tenant, thread in rows)
            after = dict(zip(after, rows[-1], strict=True))
        yield from self._query_as_service(_SQL["old_letters"], wanted, prepare=False)


class _Deletion:
    """One transaction's deletions. Tables are found by their columns, so a new one is included."""

    def __init__(self, connection: PgConnection, tenant: str) -> None:
        self._connection, self._tenant = connection, tenant
        self.rows: Counter[str] = Counter()

    @retry(retry=retry_if_exception_type(LockNotAvailable), wait=wait_fixed(_LOCK_RETRY_SECONDS))
    def lock_out_writers(self) -> None:
        """Only this tenant's.

        New transactions queue behind this. So it steps back now and then, in case one that it
        waits for has opened a second.
        """
        self._connection.execute(_SQL["disable_timeout"])
        with self._connection.transaction():
            self._connection.execute(_SQL["set_lock_timeout"], [_LOCK_TIMEOUT])
            self._connection.execute(_SQL["lock"], [self._tenant])
            self._connection.execute(_SQL["set_lock_timeout"], ["0"])

    def remove_person(self, subject_data: SubjectData, now: datetime) -> None:
        person = subject_data.person
        ids, addresses = list(person.ids), list(person.addresses)
        doc_threads = self._remove_docs([audience("customer", id) for id in ids])
        threads = [*subject_data.threads, *subject_data.dead_letters, *doc_threads]
        datasets = self._remove_training_examples(subject_data)
        self._run(
            "mark_tainted_models", datasets=datasets, threads=threads, ids=ids, addresses=addresses
        )
        events = self._column("events_of_threads", threads=threads)
        events += self._column("events_caused_by", messages=list(subject_data.messages))
        event_ids, action_ids = self._remove_events(events)
        self._add_tombstones("action", action_ids)
        self._remove_by("thread_id", threads, except_tables=_NOT_ERASED_BY_THREAD)
        self._remove_from("trials", "thread_id", list(subject_data.dry_runs.values()))
        self._add_tombstones("event", list(subject_data.dry_runs))
        self._run("add_customer_tombstones", ids=ids, now=now)
        self._run("add_row_tombstones", ids=ids, now=now)
        self._remove_by("customer_id", ids)
        self._remove_references(subject_data)
        names = [*ids, *threads, *event_ids]
        self._run("scrub_audit", names=names, addresses=addresses, mention=person.mention)
        # Workers update their index at once for a change of docs, but may lag for approvals.
        bump_revisions(self._connection, self._tenant, docs=1, approvals=1)

    def remove_expired(self, threads: list[str], before: datetime) -> None:
        self._run("lock_conversations", threads=threads)
        threads = self._column("expired", threads=threads, before=before)
        self._run("record_training_subjects", threads=threads)
        self._remove_events(self._column("expired_events", threads=threads, before=before))
        self._remove_by("thread_id", threads, except_tables=_NOT_EXPIRED_BY_THREAD)
        self._run("remove_responses", threads=threads)
        if self.rows["approvals"]:
            bump_revisions(self._connection, self._tenant, approvals=1)

    def _remove_references(self, subject_data: SubjectData) -> None:
        """Scrubs their thread ids from lists of similar tickets, where an id identifies them."""
        person = subject_data.person
        identifiers = [each.lower() for each in (*person.ids, *person.addresses)]
        distinctive = [
            each for each in subject_data.threads if any(s in each.lower() for s in identifiers)
        ]
        if spelled := [re.escape(json.dumps(each, ensure_ascii=False)) for each in distinctive]:
            self._run(
                "scrub_references", pattern=f'"thread_id":(?:{"|".join(spelled)})(?=,"intent")'
            )

    def _remove_events(self, seqs: list[int]) -> tuple[list[str], list[str]]:
        """Returns their ids, and those of the actions among them."""
        removed = self._run("remove_events", events=seqs)
        action_ids = list({action for _, action in removed if action})
        self.rows += Counter(events=len(removed))
        self._remove_from("approvals", "action_id", action_ids)
        event_ids = [id for id, _ in removed]
        self._remove_from("attachments", "message", event_ids)
        self._remove_from("agent_replies", "message", event_ids)
        return event_ids, action_ids

    def _remove_docs(self, audiences: list[str]) -> list[str]:
        """Returns the threads under which the language model's notes on them were logged."""
        removed = set(self._run("remove_docs", audiences=audiences))
        ids = {id for id, _ in removed}
        # The same text may since have been opened to others.
        kept = set(self._connection.execute(_SQL["doc_texts"], [self._tenant, list(ids)]))
        self._add_tombstones("doc", [digest(*each) for each in removed - kept])
        self._run("close_origins", audiences=audiences)
        self.rows += Counter(documents=len(ids))
        return [f"docs/{id}"[:300] for id in ids - {id for id, _ in kept}]

    def _remove_training_examples(self, subject_data: SubjectData) -> list[str]:
        """A training file names no sender, so only a row's words can tie it to the person."""
        full_names = (name for name in subject_data.person.names if " " in name.strip())
        naming = re.compile(f"{subject_data.person.mention}|{any_of(full_names)}", re.IGNORECASE)
        rows = self._connection.cursor().stream(_SQL["training_examples"], [self._tenant])
        theirs = [
            row
            for row in rows
            if comparison_key(row[2]) in subject_data.texts or naming.search(row[2])
        ]
        datasets, positions = [row[0] for row in theirs], [row[1] for row in theirs]
        self._connection.execute(
            _SQL["remove_training_examples"], [datasets, positions, self._tenant]
        )
        self._add_tombstones("example", [comparison_key(row[2]) for row in theirs])
        self.rows += Counter(training_examples=len(theirs))
        return datasets

    def _remove_by(
        self, column: str, values: list[str], except_tables: Collection[str] = ()
    ) -> None:
        for table in self._tables_with(column):
            if table not in except_tables:
                self._remove_from(table, column, values)

    def _remove_from(self, table: str, column: str, values: list[str]) -> None:
        names = {"table": sql.Identifier(table), "column": sql.Identifier(column)}
        query = sql.SQL(_SQL["remove_by"]).format(**names)
        removed = self._connection.execute(query, [self._tenant, values]).rowcount
        self.rows += Counter({table: removed})

    def _tables_with(self, column: str) -> list[str]:
        return [name for (name,) in self._connection.execute(_SQL["tables_with"], [column])]

    def _add_tombstones(self, kind: str, names: list[str]) -> None:
        self._run("add_tombstones", kind=kind, names=names)

    def _column(self, query: str, **values: object) -> list[Any]:
        return [value for (value,) in self._run(query, **values)]

    def _run(self, query: str, **values: object) -> list[tuple[Any, ...]]:
        given = {"tenant": self._tenant, **values}
        return fetch_rows(self._connection, _SQL[query], given, prepare=False)
