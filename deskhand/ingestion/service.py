"""Keeps docs, records and logs current, from files and from their topics alike."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import compress, groupby

from pydantic import ValidationError

from deskhand.context.search.indexing import index_documents, version_of
from deskhand.domain.audience import Audience, is_narrower
from deskhand.domain.base import digest
from deskhand.domain.documents import Document, SourceDocument, View
from deskhand.domain.errors import InputError, describe
from deskhand.domain.feeds import DOC, SourceChange, SourceTime
from deskhand.domain.models import Encoder
from deskhand.domain.records import MAX_LOG_MESSAGE_LENGTH, DeletedRecord, LogLine, Record
from deskhand.domain.topics import LOGS, Topic
from deskhand.domain.util.clock import Clock
from deskhand.handlers.intake.envelopes import RawMessage
from deskhand.handlers.intake.skipped_rows import without_options
from deskhand.ingestion.kafka_tombstones import deletions_for
from deskhand.ingestion.topic_messages import (
    Deletion,
    FeedMessage,
    LoggedLine,
    Tombstone,
    UnreadableDoc,
    Upsert,
    read_change,
    read_log_lines,
    writable_runs,
)
from deskhand.store.repositories.customer_data import PostgresCustomerData
from deskhand.store.repositories.documents import DocumentStore
from deskhand.store.repositories.message_keys import MessageKeys
from deskhand.text.redaction.masking import mask_secrets
from deskhand.workspace.settings import Settings

log = logging.getLogger(__name__)

TOPIC_ORIGIN = "the docs topic"

Enrich = Callable[[str, Document], tuple[View, ...]]
"""Gives extra texts, such as likely questions, by which search can find a tenant's doc."""

_NO_AUDIENCE = (
    "filed as internal, because nobody has said who may read it. Give it an `audience`, or set "
    "`audience` under [docs] in deskhand.toml, and send it again"
)


@dataclass
class IndexingResult:
    """The outcome of adding docs."""

    counts: Counter[str] = field(default_factory=Counter)
    taken_over: dict[str, str] = field(default_factory=dict)
    """Ids that another file or folder had used, with that origin."""
    older: set[str] = field(default_factory=set)
    """Ids that were left out, because a newer version or a deletion is known."""
    notices: list[tuple[str, str]] = field(default_factory=list)
    """The id of each doc that was not stored as its sender may expect, and why."""

    def log_notices(self, tenant: str, origin: str) -> None:
        for id, notice in self.notices:
            log.warning("Doc %r of tenant %s, from %s: %s.", id, tenant, origin, notice)


@dataclass(frozen=True)
class Ingestor:
    document_store: DocumentStore
    customers: PostgresCustomerData
    encoder: Encoder
    settings: Settings
    clock: Clock
    enrich: Enrich
    keys: MessageKeys

    @property
    def default_audience(self) -> Audience | None:
        return self.settings.docs.audience

    def with_audiences(
        self,
        tenant: str,
        origin: str,
        documents: Sequence[SourceDocument],
        remembered: Audience | None = None,
    ) -> list[SourceDocument]:
        """For a doc that states none: a grandfathered audience, `remembered`, or the workspace's.

        An id alone does not make it the same doc, so the origin or the text must match too.
        """
        stored = self.document_store.stored(
            tenant, [e.id for e in documents if not e.access.stated]
        )
        old = [each for each in documents if each.id in stored and stored[each.id].grandfathered]
        same_text = self.document_store.with_same_text(tenant, old) if old else set()
        kept = {
            each.id: stored[each.id].audience
            for each in old
            if each.id in same_text or _is_same_place(each.id, origin, stored[each.id].origin)
        }
        default = remembered or self.default_audience
        return [each.with_default(kept.get(each.id, default)) for each in documents]

    def add_documents(
        self,
        tenant: str,
        origin: str,
        documents: Sequence[Document],
        result: IndexingResult,
        changes: Sequence[SourceChange] | None = None,
        replace_newer: bool = False,
    ) -> None:
        """`changes` date the docs, one for each. Without them, `updated_at` does."""
        changes = changes or [SourceChange(DOC, e.id, SourceTime(e.updated_at)) for e in documents]
        is_recent = self.document_store.admit(tenant, changes, replace_newer)
        recent = list(compress(documents, is_recent))
        self._index(tenant, origin, recent, result, {e.id: e for e in compress(changes, is_recent)})
        for each in recent:
            if isinstance(each, SourceDocument) and each.lacks_audience:
                result.notices.append((each.id, _NO_AUDIENCE))
            elif isinstance(each, SourceDocument) and (sign := each.narrowed_by):
                result.notices.append((each.id, f"filed as internal, because it {sign}"))
        for each in compress(documents, (not it for it in is_recent)):
            result.notices.append((each.id, self._handle_older(tenant, each)))
            result.older.add(each.id)
            result.counts["older"] += 1

    def _handle_older(self, tenant: str, older: Document) -> str:
        """Sources often change who may read a doc without moving its date forward.

        So an older version that restricts the very text that is stored still restricts it.
        """
        notice = "left out, because its `updated_at` is before that of a later version or deletion"
        if isinstance(older, SourceDocument) and older.lacks_audience:
            return notice
        for current in self.document_store.documents(tenant, [older.id]):
            if not is_narrower(older.audience, current.audience):
                return notice
            if current.text != older.text:
                return f"{notice}. The stored one is still for {' or '.join(current.audience)}"
            narrowed = current.model_copy(update={"audience": older.audience})
            for stored in self.document_store.stored(tenant, [older.id]).values():
                self._index(tenant, stored.origin, [narrowed], IndexingResult(), {})
            return f"older than the stored version, which is now for {' or '.join(older.audience)}"
        return notice

    def _index(
        self,
        tenant: str,
        origin: str,
        documents: Sequence[Document],
        result: IndexingResult,
        changes: Mapping[str, SourceChange],
    ) -> None:
        latest = {document.id: document for document in documents}
        stored = self.document_store.stored(tenant, latest)
        same = {
            id
            for id, each in stored.items()
            if each.version == version_of(latest[id]) and not each.outdated
        }
        changed = [document for id, document in latest.items() if id not in same]
        erased = self.document_store.erased_docs(tenant, changed)
        wanted = [each for each in changed if each.id not in erased]
        earlier = self.document_store.indexed(
            tenant, [each.id for each in wanted if each.id in stored]
        )
        indexed, embedded = index_documents(
            wanted, earlier, self.encoder, partial(self.enrich, tenant)
        )
        if indexed:
            ids = [each.info.id for each in indexed]
            texts = [latest[id].text for id in ids]
            dates = [changes.get(id, SourceChange(DOC, id)) for id in ids]
            self.document_store.save(tenant, origin, list(zip(indexed, texts, dates, strict=True)))
        # A doc whose text was deleted must not live on in its old version.
        if emptied := {each.id for each in changed} - {each.info.id for each in indexed}:
            self.document_store.remove(tenant, emptied)
        if moved := [id for id in same if stored[id].origin != origin]:
            self.document_store.move(tenant, origin, moved)
        result.taken_over |= {
            id: each.origin
            for id, each in stored.items()
            if each.origin != origin and id not in same
        }
        result.counts.update("updated" if each.info.id in stored else "added" for each in indexed)
        result.counts.update(
            unchanged=len(same), empty=len(emptied - erased), erased=len(erased), embedded=embedded
        )

    def index_outdated(self) -> None:
        """Indexes again the docs that another encoder, or an earlier release, indexed."""
        while outdated := self.document_store.next_outdated():
            for (tenant, origin), group in groupby(outdated, key=lambda each: each[:2]):
                self._index(tenant, origin, [each[2] for each in group], IndexingResult(), {})

    def add_records(
        self, tenant: str, records: Sequence[Record | DeletedRecord], replace_newer: bool = False
    ) -> Counter[str]:
        """Counts those `stored` and `deleted`, and those left out as `older` or as `erased`."""
        counts = Counter[str]()
        for _, group in groupby(records, key=type):
            run = list(group)
            if kept := [_without_secrets(each) for each in run if isinstance(each, Record)]:
                left_out = self.customers.save_records(tenant, kept, None, replace_newer)
                counts += left_out + Counter(stored=len(kept) - left_out.total())
            else:
                gone = [
                    SourceChange(e.kind, e.id, SourceTime(e.updated_at), digest(e)) for e in run
                ]
                counts["deleted"] += self.customers.delete_records(tenant, gone, replace_newer)
        return counts

    def add_log_lines(self, tenant: str, lines: Sequence[tuple[object, LogLine]]) -> Counter[str]:
        """Each line comes with a key that tells it from an equal one. Counts those left out."""
        oldest = self.clock() - self.settings.context.log_retention
        masked = [(mark, _masked(line)) for mark, line in lines if line.time >= oldest]
        by_id = {digest(mark, line.model_dump()): line for mark, line in masked}
        erased = self.customers.save_log_lines(tenant, by_id)
        return Counter(expired=len(lines) - len(masked), erased=erased)

    def expire(self) -> None:
        self.customers.expire_log_lines(self.clock() - self.settings.context.log_retention)

    def read(
        self, topic: Topic, raw: RawMessage, origin: str, sent_at: datetime | None = None
    ) -> Sequence[FeedMessage]:
        """`sent_at` dates a log line that has no time, so that a redelivery is not taken as new."""
        try:
            if topic is LOGS:
                return read_log_lines(raw, origin, sent_at or self.clock())
            return [read_change(topic, raw, origin, self.settings)]
        except ValidationError as error:
            raise InputError(describe(error)) from None
        except InputError as error:
            raise InputError(without_options(str(error))) from None

    def apply(self, messages: Sequence[FeedMessage]) -> None:
        """In order: a later message undoes an earlier one, unless their dates say otherwise."""
        for run in writable_runs(messages):
            match run[0]:
                case LoggedLine(tenant):
                    self.add_log_lines(tenant, [(each.place, each.line) for each in run])
                case Upsert(tenant):
                    self._upsert(tenant, run)
                case Deletion(tenant, SourceChange(kind)) if kind == DOC:
                    self.document_store.delete(tenant, [each.change for each in run])
                case Deletion(tenant):
                    self.customers.delete_records(tenant, [each.change for each in run])
                case Tombstone():
                    for each in run:
                        self.apply(deletions_for(each, self.keys))
                case UnreadableDoc(tenant, change, reason):
                    # It may have been meant to restrict the doc, so the old version cannot stay.
                    # Its date is recorded, so that the old version cannot return either.
                    self.document_store.admit(tenant, [change], replace_newer=False)
                    self.document_store.remove(tenant, [change.id])
                    raise InputError(without_options(reason))

    def _upsert(self, tenant: str, run: Sequence[Upsert]) -> None:
        changes = [each.change for each in run]
        if documents := [each.item for each in run if isinstance(each.item, SourceDocument)]:
            result = IndexingResult()
            documents = self.with_audiences(tenant, TOPIC_ORIGIN, documents)
            self.add_documents(tenant, TOPIC_ORIGIN, documents, result, changes)
            result.log_notices(tenant, TOPIC_ORIGIN)
        else:
            records = [_without_secrets(each.item) for each in run if isinstance(each.item, Record)]
            self.customers.save_records(tenant, records, changes)
        keyed = [(e.change.kind, e.change.id, e.key_hash) for e in run if e.key_hash]
        self.keys.remember(tenant, keyed)


def _is_same_place(id: str, origin: str, other: str) -> bool:
    """Whether they are one origin, or a folder and this doc's own file in it."""
    folder, file = sorted((origin, other), key=len)
    return folder == file or file.rpartition(".")[0] == f"{folder}/{id}"


def _without_secrets(record: Record) -> Record:
    return record.model_copy(update={"values": json.loads(mask_secrets(json.dumps(record.values)))})


def _masked(line: LogLine) -> LogLine:
    message = mask_secrets(line.message)[:MAX_LOG_MESSAGE_LENGTH]
    return LogLine(**{**line.model_dump(), "message": message})
