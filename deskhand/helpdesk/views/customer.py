"""All that is known of a verified customer, whatever the ticket's playbook fetched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from deskhand.app.bootstrap import App
from deskhand.context.live_sources import SourceDownError
from deskhand.context.logs import group_repeats
from deskhand.context.records import ERROR_DAYS, FetchedRecords
from deskhand.domain.evidence import Profile
from deskhand.domain.ports import MAX_ROWS
from deskhand.domain.records import LogLine
from deskhand.domain.staff import Staff
from deskhand.domain.tickets import Customer
from deskhand.helpdesk.views.record_values import latest_date
from deskhand.store.repositories.requesters import CustomerTicket, Requesters

_MAX_ROWS_SHOWN = 50
_MAX_ERRORS = 10


@dataclass(frozen=True)
class RecordGroup:
    kind: str
    rows: Sequence[dict[str, Any]] = ()
    """Newest first."""
    count: str = ""
    problem: str | None = None


@dataclass(frozen=True)
class CustomerView:
    profile: Profile
    records: Sequence[RecordGroup]
    errors: Sequence[Sequence[LogLine]]
    """The repeats of each, newest first."""
    tickets: Sequence[CustomerTicket]


def customer_view(app: App, staff: Staff, sender: Customer, thread_id: str) -> CustomerView:
    """`sender` must be verified."""
    tenant, now, finder = staff.tenant, app.clock(), app.records
    profile = finder.start_profile(tenant, sender, now)()
    emails = filter(None, [sender.email, profile.value("email")])
    tickets = Requesters(app.database).tickets(staff, profile.customer_id, emails, thread_id)
    if (customer_id := profile.customer_id) is None:
        return CustomerView(profile, (), (), tickets)
    fetches = finder.start_all(tenant, profile, now)
    lines = finder.notable_log_lines(tenant, customer_id, now - timedelta(days=ERROR_DAYS), now)
    groups = [_group(kind, fetch) for kind, fetch in fetches.items()]
    return CustomerView(profile, groups, list(group_repeats(lines).values())[:_MAX_ERRORS], tickets)


def _group(kind: str, fetch: FetchedRecords) -> RecordGroup:
    try:
        # Every row has the same owner, and an empty value is not shown.
        rows = [{"id": each.id, **each.values, "customer_id": None} for each in fetch()]
    except SourceDownError as error:
        return RecordGroup(kind, problem=str(error))
    shown = sorted(rows, key=latest_date, reverse=True)[:_MAX_ROWS_SHOWN]
    total = f"over {MAX_ROWS:,}" if len(rows) > MAX_ROWS else str(len(rows))
    return RecordGroup(
        kind, shown, total if len(shown) == len(rows) else f"{len(shown)} of {total}"
    )
