"""The Failures page: dead letters, failing connections, undelivered messages and calls."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from deskhand.app.bootstrap import App
from deskhand.domain.errors import InputError
from deskhand.domain.staff import Staff
from deskhand.helpdesk.auth.access import Admin
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.reviewer import Reviewer
from deskhand.helpdesk.views import formatting
from deskhand.store.auth.audit import Audit
from deskhand.store.outbox import failed_outbox_items, settle_outbox_item
from deskhand.store.repositories.connection_state import connection_problems
from deskhand.store.repositories.failures import DoubtfulCall, Failures
from deskhand.streams.dead_letters import is_editable

_PAGE_SIZE = 20
_SHOWN_BYTES = 20_000

router = APIRouter(include_in_schema=False)


@router.get("/failures")
def show(
    request: Request,
    app: AppDep,
    staff: Admin,
    page: Annotated[int, Query(ge=1, le=100_000)] = 1,
) -> Response:
    return _page(request, app, staff, page)


@router.post("/failures/letter")
def settle_letter(
    request: Request,
    app: AppDep,
    staff: Admin,
    id: Annotated[str, Form()],
    decision: Annotated[Literal["retry", "dismiss"], Form()],
    edited: Annotated[str | None, Form()] = None,
) -> Response:
    failures = Failures(app.database, staff.tenant)
    if (letter := failures.letter(id)) is None:
        return redirect("/failures", "That message has already been retried or dismissed.")
    notice = "Dismissed. It stays in the event log."
    if decision == "retry":
        try:
            again = app.retrier.retry(letter, None if edited is None else edited.encode())
        except InputError as error:
            refusal = f"it still cannot be read: {error}"
            return _page(request, app, staff, 1, 422, refusal=refusal, edit=(letter, edited))
        notice = f"It failed again: {again.reason}." if again else "Retried, and it went through."
    what = "retried a dead letter" if decision == "retry" else "dismissed a dead letter"
    failures.settle_letter(letter, staff.name, what)
    return redirect("/failures", notice)


@router.post("/failures/call")
def settle_call(
    app: AppDep,
    staff: Admin,
    key: Annotated[str, Form()],
    state: Annotated[Literal["done", "failed"], Form()],
) -> Response:
    call = next((each for each in _calls_in_doubt(app, staff) if each.key == key), None)
    if call is None or not Failures(app.database, staff.tenant).settle_call(key, state):
        return redirect("/failures", "That call is no longer in doubt.")
    Audit(app.database).record(
        staff.tenant, staff.name, "settled a call", call.thread_id, f"{call.workflow}: {state}"
    )
    notice = f"Noted that {call.workflow} went through. The customer has yet to be told."
    if state == "failed":
        Reviewer(app, staff).submit(call.thread_id, "hand_back")
        notice = f"Noted that {call.workflow} did not go through, so it can be approved again."
    return redirect(formatting.ticket_path(call.thread_id), notice)


@router.post("/failures/dispatch")
def settle_delivery(
    app: AppDep,
    staff: Admin,
    mark: Annotated[str, Form()],
    decision: Annotated[Literal["retry", "dismiss"], Form()],
) -> Response:
    again = decision == "retry"
    thread = settle_outbox_item(app.database, staff.tenant, mark, again=again, now=app.clock())
    if thread is None:
        return redirect("/failures", "That has already been sent again or dismissed.")
    what = "sent a message again" if again else "dismissed an undelivered message"
    Audit(app.database).record(staff.tenant, staff.name, what, thread)
    return redirect("/failures", "It will be sent again." if again else "Dismissed.")


def _calls_in_doubt(app: App, staff: Staff) -> list[DoubtfulCall]:
    """Leaves out calls that may still be running, which are stored as in doubt too."""
    timeouts = [each.timeout for each in app.workspace.settings.workflows.values()]
    started_before = app.clock() - max(timeouts, default=timedelta())
    return Failures(app.database, staff.tenant).calls_in_doubt(started_before)


def _page(
    request: Request, app: App, staff: Staff, number: int, status: int = 200, **failed: Any
) -> Response:
    found = Failures(app.database, staff.tenant).letters((number - 1) * _PAGE_SIZE, _PAGE_SIZE + 1)
    values = {
        "letters": found[:_PAGE_SIZE],
        "number": number,
        "has_more": len(found) > _PAGE_SIZE,
        "calls": _calls_in_doubt(app, staff),
        "undelivered": failed_outbox_items(app.database, staff.tenant),
        "connection_problems": connection_problems(
            app.database, staff.tenant, app.connections.by_name
        ),
        "is_editable": is_editable,
        "shown_bytes": _SHOWN_BYTES,
        "refusal": None,
        "edit": None,
    }
    return page(request, "failures.html", status, **values | failed)
