"""Meets a need from the sender's own records."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import Self

from deskhand.context.applicability import why_stale
from deskhand.context.live_sources import LiveRecords, SourceDownError
from deskhand.context.references.rows import RowPicker
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.domain.audience import PUBLIC, audience
from deskhand.domain.base import digest
from deskhand.domain.evidence import CandidateCause, Evidence, Missing, MissingCause, Profile
from deskhand.domain.ports import MAX_ROWS, CustomerData, Lookup
from deskhand.domain.recorded_reads import (
    LIVE,
    LOG_LINES,
    RECORD_KINDS,
    RECORDS,
    SHARED_RECORDS,
    ReadRecorder,
)
from deskhand.domain.records import CUSTOMERS_KIND, LogLine, Record
from deskhand.domain.tickets import Customer
from deskhand.workspace.playbooks import RecordsNeed

UNVERIFIED = "the sender is not a verified customer"
ERROR_DAYS = 30
"""How far back an agent is shown a customer's errors."""
ROUTINE_LEVELS = frozenset({"trace", "debug", "info", "informational", "notice"})

FetchedRecords = Callable[[], list[Record]]


@dataclass(frozen=True)
class RecordFinder:
    """Each `start` returns a function that waits, so that a whole batch's calls overlap."""

    imported: CustomerData
    live: Mapping[str, LiveRecords]
    shared_kinds: Collection[str]
    recorder: ReadRecorder | None = None

    def with_recorder(self, recorder: ReadRecorder) -> Self:
        return replace(self, recorder=recorder)

    def notable_log_lines(
        self, tenant: str, customer_id: str, since: datetime, until: datetime
    ) -> list[LogLine]:
        def read() -> list[LogLine]:
            return list(
                filter(is_notable, self.imported.log_lines(tenant, customer_id, since, until))
            )

        about = (customer_id, since.isoformat(), until.isoformat())
        return (self.recorder or ReadRecorder()).read(LOG_LINES, about, read)

    def shared(self, tenant: str, kind: str, ids: Collection[str] | None = None) -> list[Record]:
        """Rows that all customers share, in the order of `ids`. Over `MAX_ROWS` means too many."""
        if kind not in self.shared_kinds:
            return []
        recorder = self.recorder or ReadRecorder()
        fetch = cache(lambda: self.imported.shared(tenant, kind, ids))
        if ids is None:
            return recorder.read(SHARED_RECORDS, (kind, None), fetch)

        # Each id is recorded by itself, so that a replay may ask for them in any combination.
        def read(id: str) -> list[Record]:
            return recorder.read(
                SHARED_RECORDS, (kind, id), lambda: [e for e in fetch() if e.id == id]
            )

        return [record for id in dict.fromkeys(ids) for record in read(id)]

    def start_profile(self, tenant: str, sender: Customer, now: datetime) -> Callable[[], Profile]:
        if not sender.verified or not (sender.id or sender.email):
            return Profile
        rows = self._start(CUSTOMERS_KIND, Lookup(tenant, sender.id, sender.email, {}), now)
        return lambda: _profile(sender, rows)

    def start(
        self, name: str, need: RecordsNeed, request: ContextRequest, picker: RowPicker | None = None
    ) -> Callable[[], FetchResult]:
        """Without a `picker`, a need for one row is met only if the ticket's fields leave one."""
        profile, kind = request.profile, need.kind or name
        if kind in self.shared_kinds:
            rows = partial(self.shared, request.tenant, kind)
            return lambda: _fetch_result(name, need, request, rows, picker)
        if profile.customer_id is None:
            return lambda: FetchResult(name).lack("not_permitted", UNVERIFIED)
        fields = {field: values[0] for field, values in request.fields.items() if values}
        lookup = Lookup(request.tenant, profile.customer_id, profile.value("email"), fields)
        own = self._start(kind, lookup, request.now)
        return lambda: _fetch_result(name, need, request, own, picker)

    def start_all(self, tenant: str, profile: Profile, now: datetime) -> dict[str, FetchedRecords]:
        """The customer's rows of every kind, whatever a ticket names."""
        if (id := profile.customer_id) is None:
            return {}
        fetch = partial(self.imported.kinds, tenant, id)
        kinds = {kind for kind, source in self.live.items() if source.serves(tenant)}
        kinds.update((self.recorder or ReadRecorder()).read(RECORD_KINDS, (id,), fetch))
        lookup = Lookup(tenant, id, profile.value("email"), {})
        return {kind: self._start(kind, lookup, now) for kind in sorted(kinds - {CUSTOMERS_KIND})}

    def fetch_shared(
        self, name: str, need: RecordsNeed, ids: Collection[str], request: ContextRequest
    ) -> FetchResult:
        kind = need.kind or name
        rows = self.shared(request.tenant, kind, ids)
        if absent := sorted(set(ids) - {each.id for each in rows}):
            return FetchResult(name).lack("not_found", f"{kind} has no row {absent[0]}")
        return _fetch_result(name, need, request, lambda: rows, None)

    def _start(self, kind: str, lookup: Lookup, now: datetime) -> FetchedRecords:
        source, recorder = self.live.get(kind), self.recorder or ReadRecorder()
        if source and source.serves(lookup.tenant):
            fields = json.dumps(dict(lookup.fields), sort_keys=True, ensure_ascii=False)
            about = (kind, lookup.customer_id, lookup.email, fields, source.fingerprint)
            wait = source.start(lookup, now)
            return lambda: _raise_if_error(recorder.read(LIVE, about, lambda: _rows_or_error(wait)))
        whose = (kind, lookup.customer_id, None if lookup.customer_id else lookup.email)
        return lambda: recorder.read(RECORDS, whose, lambda: self._imported(kind, lookup))

    def _imported(self, kind: str, lookup: Lookup) -> list[Record]:
        if lookup.customer_id is None:
            return self.imported.customers_with_email(lookup.tenant, str(lookup.email))
        return self.imported.records(lookup.tenant, lookup.customer_id, kind)


def is_notable(line: LogLine) -> bool:
    return bool(line.code) or line.level.casefold() not in ROUTINE_LEVELS


def _rows_or_error(wait: FetchedRecords) -> list[Record] | str:
    try:
        return wait()
    except SourceDownError as error:
        return str(error)


def _raise_if_error(answer: list[Record] | str) -> list[Record]:
    if isinstance(answer, str):
        raise SourceDownError(answer)
    return answer


def _profile(sender: Customer, rows: FetchedRecords) -> Profile:
    def without_record(cause: MissingCause, detail: str) -> Profile:
        missing = Missing(need="customer", cause=cause, detail=detail)
        return Profile(customer_id=sender.id, missing=missing)

    try:
        found = rows()
    except SourceDownError as error:
        return without_record("source_down", str(error))
    if len(found) > 1:
        return without_record("ambiguous", "several customers match the sender")
    if not found:
        return without_record("not_found", "no customer record matches the sender")
    return Profile(customer_id=found[0].customer_id, record=record_evidence("customer", found[0]))


def _fetch_result(
    name: str,
    need: RecordsNeed,
    request: ContextRequest,
    rows: FetchedRecords,
    picker: RowPicker | None,
) -> FetchResult:
    result, kind = FetchResult(name), need.kind or name
    try:
        records = rows()
    except SourceDownError as error:
        return result.lack("source_down", str(error))
    if len(records) > MAX_ROWS:
        return result.lack("too_large", f"the customer has more than {MAX_ROWS} {kind}")
    # Only this customer's rows were read, so another's order number finds what an unknown one does.
    named = [record for record in records if _is_named(record, need, request)]
    is_named = any(request.fields.get(field) for field in need.match.values())
    if need.one and picker and named and not is_named:
        picked = picker.pick(name, need, named, request)
        if isinstance(picked, Missing):
            result.missing = picked
            _record_candidates(records, {id(record) for record in named}, result)
            return result
        named, result.is_inferred = [picked], len(named) > 1
    ages = (why_stale(record.updated_at, need.max_age, request.now) for record in named)
    if not named:
        result.lack("not_found", f"none of the customer's {kind} matches")
    elif _names_more(named, need, request):
        result.lack(
            "ambiguous", f"only some of the {kind} that the ticket names are the customer's"
        )
    elif stale := next(filter(None, ages), None):
        result.lack("stale", stale)
    elif need.one and len(named) > 1:
        result.lack("ambiguous", f"{len(named)} of the customer's {kind} match")
    _record_candidates(records, {id(record) for record in named}, result)
    return result


def _record_candidates(records: list[Record], named: set[int], result: FetchResult) -> None:
    for record in records:
        if id(record) not in named:
            result.note(
                _source_id(record),
                CandidateCause.NOT_APPLICABLE,
                "not the one that the ticket names",
            )
        elif result.missing:
            result.note(_source_id(record), CandidateCause.NOT_APPLICABLE, result.missing.detail)
        else:
            result.keep(record_evidence(result.need, record), "the customer's own")


def _is_named(record: Record, need: RecordsNeed, request: ContextRequest) -> bool:
    cells = {"id": record.id, **record.values}
    return all(
        _plain(cells.get(column)) in set(map(_plain, request.fields[field]))
        for column, field in need.match.items()
        if request.fields.get(field)
    )


def _names_more(named: list[Record], need: RecordsNeed, request: ContextRequest) -> bool:
    rows = [{"id": record.id, **record.values} for record in named]
    return any(
        set(map(_plain, request.fields.get(field, ()))) - {_plain(row.get(column)) for row in rows}
        for column, field in need.match.items()
    )


def _plain(value: object) -> str:
    return str(value).strip().removeprefix("#").casefold()


def _source_id(record: Record) -> str:
    return f"{record.kind}/{record.id}"


def record_evidence(need: str, record: Record) -> Evidence:
    return Evidence(
        kind="record",
        source_id=_source_id(record),
        version=digest(record.values)[:12],
        time=record.updated_at,
        audience=(audience("customer", record.customer_id) if record.customer_id else PUBLIC,),
        need=need,
        values={"id": record.id, **record.values},
    )
