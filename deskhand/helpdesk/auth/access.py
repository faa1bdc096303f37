"""Who may use a page. A route says so with a parameter: `staff: Viewer`, `Agent` or `Admin`."""

import hmac
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode, urlsplit

from fastapi import Depends, HTTPException, Request, Response

from deskhand.domain.staff import Staff, StaffRole
from deskhand.helpdesk.auth.cookies import read_cookie, set_cookie
from deskhand.helpdesk.services import services_of
from deskhand.store.auth.sessions import SESSION_LIFETIME, Session, Sessions

_SESSION_COOKIE = "session"
_READING = ("GET", "HEAD")


def recognise(request: Request) -> Session | None:
    """Also tells the page's frame who is there."""
    secret = read_cookie(request, _SESSION_COOKIE)
    session = Sessions(services_of(request).database).find(secret) if secret else None
    if session:
        request.state.staff, request.state.csrf = session.staff, csrf_token(secret)
    return session


def replace_session(request: Request, response: Response, secret: str | None) -> Response:
    """Ends the browser's session on the server too, and starts this one if there is one."""
    if old := read_cookie(request, _SESSION_COOKIE):
        Sessions(services_of(request).database).close(old)
    lasts = SESSION_LIFETIME if secret else timedelta()
    set_cookie(request, response, _SESSION_COOKIE, secret or "", lasts)
    return response


def address_of(request: Request) -> str:
    return request.client.host[:64] if request.client else "unknown"


def csrf_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


def is_from_own_form(request: Request, given: str, expected: str) -> bool:
    # A page on another port of this host can read and set our cookies, but cannot hide this.
    is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return not is_foreign and hmac.compare_digest(given.encode(errors="replace"), expected.encode())


async def _posted_token(request: Request) -> str:
    return "" if request.method in _READING else str((await request.form()).get("csrf", ""))


PostedToken = Annotated[str, Depends(_posted_token)]


def _session(request: Request, token: PostedToken) -> Session:
    if (session := recognise(request)) is None:
        raise _go_and_sign_in(request)
    if request.method not in _READING and not is_from_own_form(request, token, request.state.csrf):
        raise HTTPException(
            403, "This form is out of date or came from another site. Reload it and try again."
        )
    return session


SignedIn = Annotated[Session, Depends(_session)]


def _go_and_sign_in(request: Request) -> HTTPException:
    is_part = "hx-request" in request.headers
    if is_part:
        back = _path_of(request.headers.get("hx-current-url", ""))
    elif request.method in _READING:
        back = _path_of(f"{request.scope['path']}?{request.scope['query_string'].decode('latin1')}")
    else:
        back = _path_of(request.headers.get("referer", ""))
    path = "/sign-in" if back in ("", "/") else f"/sign-in?{urlencode({'next': back})}"
    # htmx would follow a redirect, and put the sign-in page inside the one that is open.
    status, header = (401, "HX-Redirect") if is_part else (303, "Location")
    return HTTPException(status, "Sign in first.", {header: path})


def _path_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return parts.path + (f"?{parts.query}" if parts.query else "")


def _at_least(role: StaffRole) -> Callable[[Session], Staff]:
    def check(session: SignedIn) -> Staff:
        if not session.staff.is_at_least(role):
            raise HTTPException(403, f"This needs the {role} role. Yours is {session.staff.role}.")
        return session.staff

    return check


Viewer = Annotated[Staff, Depends(_at_least("viewer"))]
Agent = Annotated[Staff, Depends(_at_least("agent"))]
Admin = Annotated[Staff, Depends(_at_least("admin"))]
