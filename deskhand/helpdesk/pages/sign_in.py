"""Signing in, by password or by a one-time link, and signing out."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response

from deskhand.domain.base import DEFAULT_TENANT
from deskhand.helpdesk.auth.access import (
    PostedToken,
    Viewer,
    address_of,
    csrf_token,
    is_from_own_form,
    replace_session,
)
from deskhand.helpdesk.auth.cookies import read_cookie, set_cookie
from deskhand.helpdesk.auth.sign_in_links import LINK_PATH
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.services import ServicesDep
from deskhand.store.auth.accounts import Accounts
from deskhand.store.auth.credentials import new_secret
from deskhand.store.auth.login_throttle import LoginThrottle, TooManyAttemptsError
from deskhand.store.auth.sessions import Sessions

router = APIRouter(include_in_schema=False)

SignInField = Annotated[str, Form()]
AskedPath = Annotated[str, Query(alias="next")]
PostedPath = Annotated[str, Form(alias="next")]

_VISITOR_COOKIE = "visitor"
# Browsers read a backslash as a slash, and skip tabs and line breaks.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]{0,4000}")
_STALE = "This form was out of date. Try again, and check that your browser accepts cookies."


@router.get("/sign-in")
def password_form(request: Request, desk: ServicesDep, then: AskedPath = "/") -> Response:
    return _password_page(request, desk, then)


@router.post("/sign-in")
def sign_in(
    request: Request,
    desk: ServicesDep,
    token: PostedToken,
    name: SignInField = "",
    password: SignInField = "",
    tenant: SignInField = "",
    then: PostedPath = "/",
) -> Response:
    def refuse(status: int, problem: str) -> Response:
        return _password_page(request, desk, then, status, problem, name=name, tenant=tenant)

    if not _is_from_our_form(request, token):
        return refuse(403, _STALE)
    address, owner = address_of(request), tenant.strip() or DEFAULT_TENANT
    try:
        account = LoginThrottle(desk.database).check(owner, name, password, address)
    except TooManyAttemptsError as error:
        return refuse(429, str(error))
    if account and (secret := Sessions(desk.database).open(account, address)):
        return replace_session(request, redirect(_own_path(then)), secret)
    return refuse(403, "That name and password do not match an account.")


@router.get(LINK_PATH)
def link_form(
    request: Request, desk: ServicesDep, code: str = "", then: AskedPath = "/"
) -> Response:
    """Only the button uses the link up: mail scanners and chat previews open links too."""
    return _link_page(request, desk, code, then)


@router.post(LINK_PATH)
def use_link(
    request: Request,
    desk: ServicesDep,
    token: PostedToken,
    code: SignInField = "",
    then: PostedPath = "/",
) -> Response:
    if not _is_from_our_form(request, token):
        return _link_page(request, desk, code, then, 403, _STALE)
    if secret := Sessions(desk.database).use_link(code, address_of(request)):
        return replace_session(request, redirect(_own_path(then)), secret)
    return _link_page(request, desk, code, then)


@router.post("/sign-out")
def sign_out(request: Request, _: Viewer) -> Response:
    return replace_session(request, redirect("/sign-in", "You have signed out."), None)


def _password_page(
    request: Request,
    desk: ServicesDep,
    then: str,
    status: int = 200,
    problem: str = "",
    **typed: str,
) -> Response:
    asks_tenant = Accounts(desk.database).has_named_tenants()
    values = {"then": then, "error": problem, "typed": typed, "asks_tenant": asks_tenant}
    return _visitor_page(request, "sign_in.html", status, **values)


def _link_page(
    request: Request, desk: ServicesDep, code: str, then: str, status: int = 200, problem: str = ""
) -> Response:
    name = Sessions(desk.database).link_holder(code)
    values = {"name": name, "code": code, "then": then, "error": problem}
    return _visitor_page(request, "sign_in_link.html", status if name else 410, **values)


def _visitor_page(request: Request, template: str, status: int, **values: Any) -> Response:
    """Its form has a token too, or another site could sign a visitor in to its own account."""
    secret = read_cookie(request, _VISITOR_COOKIE) or new_secret()
    request.state.csrf = csrf_token(secret)
    response = page(request, template, status, **values)
    set_cookie(request, response, _VISITOR_COOKIE, secret)
    return response


def _is_from_our_form(request: Request, token: str) -> bool:
    secret = read_cookie(request, _VISITOR_COOKIE)
    return bool(secret) and is_from_own_form(request, token, csrf_token(secret))


def _own_path(path: str) -> str:
    return path if _OWN_PATH.fullmatch(path) else "/"
