"""The audit trail."""

from datetime import date
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response

from deskhand.domain.base import Instant
from deskhand.domain.errors import InputError
from deskhand.helpdesk.auth.access import Admin
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.rendering import page
from deskhand.helpdesk.views.csv_exports import csv_file
from deskhand.store.auth.audit import Audit
from deskhand.store.auth.audit_queries import AuditSearch, AuditTrail

router = APIRouter(include_in_schema=False)

PAGE_SIZE = 50


def _search(
    who: str = "", what: str = "", about: str = "", since: str = "", until: str = ""
) -> AuditSearch:
    return AuditSearch(who.strip(), what, about.strip(), _parse_date(since), _parse_date(until))


SearchDep = Annotated[AuditSearch, Depends(_search)]


@router.get("/audit")
def show_trail(
    request: Request,
    app: AppDep,
    staff: Admin,
    search: SearchDep,
    before: Instant | None = None,
    number: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    trail, filters = AuditTrail(app.database), _filters(search)
    found = trail.page(staff.tenant, search, (before, number) if before else None, PAGE_SIZE + 1)
    entries, older = found[:PAGE_SIZE], None
    if len(found) > PAGE_SIZE:
        last = entries[-1]
        older = urlencode({**filters, "before": last.at.isoformat(), "number": last.number})
    return page(
        request,
        "audit.html",
        entries=entries,
        search=search,
        kinds=trail.kinds(staff.tenant),
        filters=urlencode(filters),
        older=older,
        is_first=before is None,
    )


@router.get("/audit/export")
def export_trail(app: AppDep, staff: Admin, search: SearchDep) -> Response:
    detail = ", ".join(f"{name}: {value}" for name, value in _filters(search).items())
    Audit(app.database).record(staff.tenant, staff.name, "exported the trail", detail=detail)
    rows = (
        (each.at.isoformat(timespec="seconds"), each.who, each.what, each.about, each.detail)
        for each in AuditTrail(app.database).all(staff.tenant, search)
    )
    return csv_file("audit.csv", ("time", "who", "what", "about", "detail"), rows)


def _filters(search: AuditSearch) -> dict[str, str]:
    return {name: str(value) for name, value in vars(search).items() if value}


def _parse_date(given: str) -> date | None:
    try:
        return date.fromisoformat(given) if given else None
    except ValueError:
        raise InputError("Write a date as year, month and day, such as 2026-03-16.") from None
