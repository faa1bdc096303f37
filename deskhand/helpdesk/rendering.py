"""Turns templates into pages. Everything is escaped, and no template may undo that."""

from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from deskhand.helpdesk.services import Services, services_of
from deskhand.helpdesk.views import formatting
from deskhand.store.controls import PostgresControls

_NOTICE_COOKIE = "deskhand_notice"
_NOTICE_LENGTH = 300

_templates = Environment(
    loader=PackageLoader("deskhand.helpdesk"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= formatting.FILTERS


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    services, staff = services_of(request), getattr(request.state, "staff", None)
    notice = unquote(request.cookies.get(_NOTICE_COOKIE, ""))
    # A part of a page that refreshes itself has nowhere to show it.
    is_whole = "hx-request" not in request.headers
    frame = {
        "request": request,
        "staff": staff,
        "csrf": getattr(request.state, "csrf", ""),
        "notice": notice,
        "now": services.clock(),
        "is_restoring": bool(staff and _is_restoring(services)),
        "paused": bool(staff and PostgresControls(services.database).is_paused(staff.tenant)),
    }
    response = HTMLResponse(_templates.get_template(template).render(frame | values), status)
    if notice and is_whole:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def redirect(path: str, notice: str = "") -> Response:
    """After a form. The notice is shown once, at the top of the next page."""
    response = RedirectResponse(path, 303)
    if notice:
        value = quote(notice[:_NOTICE_LENGTH], safe="")
        response.set_cookie(_NOTICE_COOKIE, value, max_age=30, httponly=True, samesite="strict")
    return response


def _is_restoring(services: Services) -> bool:
    restore = PostgresControls(services.database).last_restore()
    return restore is not None and restore.finished_at is None
