"""Removes a customer or expired conversations, and leaves the tombstones that keep them gone."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from psycopg import sql
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from deskhand.domain.audience import audience
from deskhand.domain.base import digest
from deskhand.domain.errors import UnavailableError
from deskhand.domain.util.strings import gist
from deskhand.privacy.mentions import find_mentions
from deskhand.privacy.subject_data import SubjectData, any_of, identify
from deskhand.store.auth.audit import record_in
from deskhand.store.database import Database
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.documents import bump_revisions

_SQL = load_queries(__package__, "erasure")
# In the order in which workers take them, so that the two seldom deadlock.
_LOCKED_FIRST = ("followers", "conversations", "events", "tenants", "documents")
# A trial's thread is not the live one of that name. A call's claim stops it being made twice.
_NOT_ERASED_BY_THREAD = frozenset({"events", "trials"})
_NOT_EXPIRED_BY_THREAD = _NOT_ERASED_BY_THREAD | {"calls"}
_EXPIRED_AT_ONCE = 200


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


class Erasures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, tenant: str, name: str, also: Sequence[str] = ()) -> SubjectData:
        """The slow part of an erasure, which holds up nobody. `also` names more conversations."""
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["be_patient"])
            footprint = SubjectData(identify(connection, tenant, name))
            for thread in also:
                footprint.add_conversation(connection, tenant, thread)
            footprint.extend(connection, tenant)
        return footprint

    def erase(self, tenant: str, footprint: SubjectData, who: str, now: datetime) -> ErasedData:
        rows = self._erase(tenant, footprint, who, now)
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["be_patient"])
            return ErasedData(rows, find_mentions(connection, tenant, footprint))

    @retry(
        retry=retry_if_exception_type(UnavailableError), stop=stop_after_attempt(3), reraise=True
    )
    def _erase(self, tenant: str, footprint: SubjectData, who: str, now: datetime) -> Counter[str]:
        """Writers wait meanwhile, so each either is swept up or meets the tombstones."""
        with self._database.as_tenant(tenant) as connection:
            sweep = _Sweep(connection, tenant)
            sweep.lock_out_writers()
            footprint.extend(connection, tenant)
            sweep.remove_person(footprint, now)
            counts = ", ".join(f"{table}: {count}" for table, count in sorted(sweep.rows.items()))
            record_in(connection, tenant, who, "erased a customer", detail=counts)
        return sweep.rows

    def expire(self, before: datetime) -> None:
        """It locks only their own rows, since nothing is under way in a finished conversation."""
        while expired := self._expired(before):
            for tenant, threads in expired.items():
                with self._database.as_tenant(tenant) as connection:
                    _Sweep(connection, tenant).remove_expired(threads, before)

    def condemned_models(self, tenant: str) -> list[TaintedModel]:
        with self._database.as_tenant(tenant) as connection:
            rows = connection.execute(_SQL["condemned_models"], [tenant])
            return [TaintedModel(*row) for row in rows]

    def remove_condemned_models(self, tenant: str) -> None:
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["remove_models"], [tenant])

    def _expired(self, before: datetime) -> dict[str, list[str]]:
        wanted = {"before": before, "tenant": None, "threads": None, "limit": _EXPIRED_AT_ONCE}
        threads = defaultdict(list)
        with self._database.as_service() as connection:
            for tenant, thread in connection.execute(_SQL["expired"], wanted, prepare=False):
                threads[tenant].append(thread)
        return threads


class _Sweep:
    """One transaction's deletions. Tables are found by their columns, so a new one is included."""

    def __init__(self, connection: PgConnection, tenant: str) -> None:
        self._connection, self._tenant = connection, tenant
        self.rows: Counter[str] = Counter()

    def lock_out_writers(self) -> None:
        names = [*_LOCKED_FIRST, *self._tables_with("thread_id"), *self._tables_with("customer_id")]
        tables = sql.SQL(", ").join(map(sql.Identifier, dict.fromkeys(names)))
        self._connection.execute(_SQL["be_patient"])
        self._connection.execute(sql.SQL(_SQL["lock"]).format(tables=tables))

    def remove_person(self, footprint: SubjectData, now: datetime) -> None:
        person = footprint.person
        ids, addresses = list(person.ids), list(person.addresses)
        doc_threads = self._remove_docs([audience("customer", id) for id in ids])
        threads = [*footprint.threads, *footprint.letters, *doc_threads]
        datasets = self._remove_training_examples(footprint)
        self._run(
            "condemn_models", datasets=datasets, threads=threads, ids=ids, addresses=addresses
        )
        events = self._column("events_of_threads", threads=threads)
        events += self._column("events_caused_by", messages=list(footprint.messages))
        event_ids, action_ids = self._remove_events(events)
        self._bury("action", action_ids)
        self._remove_by("thread_id", threads, sparing=_NOT_ERASED_BY_THREAD)
        self._remove_from("trials", "thread_id", list(footprint.trials.values()))
        self._bury("event", list(footprint.trials))
        self._run("bury_customers", ids=ids, now=now)
        self._run("bury_rows", ids=ids, now=now)
        self._remove_by("customer_id", ids)
        self._remove_references(footprint)
        names = [*ids, *threads, *event_ids]
        self._run("scrub_audit", names=names, addresses=addresses, mention=person.mention)
        # Workers rebuild their index at once for a change of docs, but may lag for approvals.
        bump_revisions(self._connection, self._tenant, docs=1, approvals=1)

    def remove_expired(self, threads: list[str], before: datetime) -> None:
        self._run("hold_conversations", threads=threads)
        still = self._run("expired", threads=threads, before=before, limit=None)
        threads = [thread for _, thread in still]
        self._run("note_teachers", threads=threads)
        self._remove_events(self._column("expired_events", threads=threads, before=before))
        self._remove_by("thread_id", threads, sparing=_NOT_EXPIRED_BY_THREAD)
        if self.rows["approvals"]:
            bump_revisions(self._connection, self._tenant, approvals=1)

    def _remove_references(self, footprint: SubjectData) -> None:
        """Other tickets name theirs as similar, and a thread's id can have their id or address."""
        person = footprint.person
        signs = [each.lower() for each in (*person.ids, *person.addresses)]
        telling = [each for each in footprint.threads if any(s in each.lower() for s in signs)]
        if spelled := [re.escape(json.dumps(each, ensure_ascii=False)) for each in telling]:
            self._run(
                "scrub_references", pattern=f'"thread_id":(?:{"|".join(spelled)})(?=,"intent")'
            )

    def _remove_events(self, seqs: list[int]) -> tuple[list[str], list[str]]:
        """Returns their ids, and those of the actions among them."""
        removed = self._run("remove_events", events=seqs)
        action_ids = list({action for _, action in removed if action})
        self.rows += Counter(events=len(removed))
        self._remove_from("approvals", "action_id", action_ids)
        return [id for id, _ in removed], action_ids

    def _remove_docs(self, audiences: list[str]) -> list[str]:
        """Returns the threads under which the language model's notes on them were logged."""
        removed = set(self._run("remove_docs", audiences=audiences))
        ids = {id for id, _ in removed}
        # The same text may since have been opened to others.
        kept = set(self._connection.execute(_SQL["doc_texts"], [self._tenant, list(ids)]))
        self._bury("doc", [digest(*each) for each in removed - kept])
        self._run("close_origins", audiences=audiences)
        self.rows += Counter(documents=len(ids))
        return [f"docs/{id}"[:300] for id in ids - {id for id, _ in kept}]

    def _remove_training_examples(self, footprint: SubjectData) -> list[str]:
        """A training file names no sender, so only a row's words can tie it to the person."""
        full_names = (name for name in footprint.person.names if " " in name.strip())
        naming = re.compile(f"{footprint.person.mention}|{any_of(full_names)}", re.IGNORECASE)
        rows = self._connection.cursor().stream(_SQL["training_examples"], [self._tenant])
        theirs = [row for row in rows if gist(row[2]) in footprint.texts or naming.search(row[2])]
        datasets, positions = [row[0] for row in theirs], [row[1] for row in theirs]
        self._connection.execute(
            _SQL["remove_training_examples"], [datasets, positions, self._tenant]
        )
        self._bury("example", [gist(row[2]) for row in theirs])
        self.rows += Counter(training_examples=len(theirs))
        return datasets

    def _remove_by(self, column: str, values: list[str], sparing: Collection[str] = ()) -> None:
        for table in self._tables_with(column):
            if table not in sparing:
                self._remove_from(table, column, values)

    def _remove_from(self, table: str, column: str, values: list[str]) -> None:
        names = {"table": sql.Identifier(table), "column": sql.Identifier(column)}
        query = sql.SQL(_SQL["remove_by"]).format(**names)
        removed = self._connection.execute(query, [self._tenant, values]).rowcount
        self.rows += Counter({table: removed})

    def _tables_with(self, column: str) -> list[str]:
        return [name for (name,) in self._connection.execute(_SQL["tables_with"], [column])]

    def _bury(self, kind: str, names: list[str]) -> None:
        self._run("bury", kind=kind, names=names)

    def _column(self, query: str, **values: object) -> list[Any]:
        return [value for (value,) in self._run(query, **values)]

    def _run(self, query: str, **values: object) -> list[tuple[Any, ...]]:
        given = {"tenant": self._tenant, **values}
        cursor = self._connection.execute(_SQL[query], given, prepare=False)
        return cursor.fetchall() if cursor.description else []
