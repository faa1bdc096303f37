"""Meets a need from the sender's own records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from deskhand.context.inquiry import Haul, Inquiry
from deskhand.context.live import LiveSource, SourceDownError
from deskhand.context.standing import why_stale
from deskhand.domain.audience import audience
from deskhand.domain.base import digest
from deskhand.domain.evidence import Cause, Evidence, Missing, Profile
from deskhand.domain.playbooks import RecordsNeed
from deskhand.domain.ports import MAX_ROWS, CustomerData, Lookup
from deskhand.domain.records import CUSTOMERS_KIND, Record
from deskhand.domain.tickets import Customer

UNVERIFIED = "the sender is not a verified customer"

Rows = Callable[[], list[Record]]


@dataclass(frozen=True)
class RecordFinder:
    """Each `start` returns a function that waits, so that a whole batch's calls overlap."""

    imported: CustomerData
    live: Mapping[str, LiveSource]

    def start_profile(self, tenant: str, sender: Customer, now: datetime) -> Callable[[], Profile]:
        if not sender.verified or not (sender.id or sender.email):
            return Profile
        rows = self._start(CUSTOMERS_KIND, Lookup(tenant, sender.id, sender.email, {}), now)
        return lambda: _profile(sender, rows)

    def start(self, name: str, need: RecordsNeed, inquiry: Inquiry) -> Callable[[], Haul]:
        profile = inquiry.profile
        if profile.customer_id is None:
            return lambda: Haul(name).lack("not_permitted", UNVERIFIED)
        fields = {field: values[0] for field, values in inquiry.fields.items() if values}
        lookup = Lookup(inquiry.tenant, profile.customer_id, profile.value("email"), fields)
        rows = self._start(need.kind or name, lookup, inquiry.now)
        return lambda: _haul(name, need, inquiry, rows)

    def _start(self, kind: str, lookup: Lookup, now: datetime) -> Rows:
        source, tenant, customer_id = self.live.get(kind), lookup.tenant, lookup.customer_id
        if source and source.serves(tenant):
            return source.start(lookup, now)
        if customer_id is None:
            return lambda: self.imported.customers_with_email(tenant, str(lookup.email))
        return lambda: self.imported.records(tenant, customer_id, kind)


def _profile(sender: Customer, rows: Rows) -> Profile:
    def without_record(cause: Cause, detail: str) -> Profile:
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
    return Profile(customer_id=found[0].customer_id, record=_evidence("customer", found[0]))


def _haul(name: str, need: RecordsNeed, inquiry: Inquiry, rows: Rows) -> Haul:
    haul, kind = Haul(name), need.kind or name
    try:
        records = rows()
    except SourceDownError as error:
        return haul.lack("source_down", str(error))
    if len(records) > MAX_ROWS:
        return haul.lack("too_large", f"the customer has more than {MAX_ROWS} {kind}")
    # Only this customer's rows were read, so another's order number finds what an unknown one does.
    named = [record for record in records if _is_named(record, need, inquiry)]
    ages = (why_stale(record.updated_at, need.max_age, inquiry.now) for record in named)
    if not named:
        haul.lack("not_found", f"none of the customer's {kind} matches")
    elif _names_more(named, need, inquiry):
        haul.lack("ambiguous", f"only some of the {kind} that the ticket names are the customer's")
    elif stale := next(filter(None, ages), None):
        haul.lack("stale", stale)
    elif need.one and len(named) > 1:
        haul.lack("ambiguous", f"{len(named)} of the customer's {kind} match")
    _sort_out(records, {id(record) for record in named}, haul)
    return haul


def _sort_out(records: list[Record], named: set[int], haul: Haul) -> None:
    for record in records:
        if id(record) not in named:
            haul.drop(_source_id(record), "not the one that the ticket names")
        elif haul.missing:
            haul.drop(_source_id(record), haul.missing.detail)
        else:
            haul.keep(_evidence(haul.need, record), "the customer's own")


def _is_named(record: Record, need: RecordsNeed, inquiry: Inquiry) -> bool:
    cells = {"id": record.id, **record.values}
    return all(
        _plain(cells.get(column)) in set(map(_plain, inquiry.fields[field]))
        for column, field in need.match.items()
        if inquiry.fields.get(field)
    )


def _names_more(named: list[Record], need: RecordsNeed, inquiry: Inquiry) -> bool:
    rows = [{"id": record.id, **record.values} for record in named]
    return any(
        set(map(_plain, inquiry.fields.get(field, ()))) - {_plain(row.get(column)) for row in rows}
        for column, field in need.match.items()
    )


def _plain(value: object) -> str:
    return str(value).strip().removeprefix("#").casefold()


def _source_id(record: Record) -> str:
    return f"{record.kind}/{record.id}"


def _evidence(need: str, record: Record) -> Evidence:
    return Evidence(
        kind="record",
        source_id=_source_id(record),
        version=digest(record.values)[:12],
        time=record.updated_at,
        audience=(audience("customer", record.customer_id),),
        need=need,
        values={"id": record.id, **record.values},
    )
