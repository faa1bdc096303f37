"""A person's own account."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from deskhand.domain.errors import InputError
from deskhand.helpdesk.auth.access import SignedIn, client_address, replace_session
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.rendering import page, redirect
from deskhand.store.auth.accounts import MIN_PASSWORD_LENGTH, Accounts
from deskhand.store.auth.login_throttle import LoginThrottle, TooManyAttemptsError
from deskhand.store.auth.sessions import Session, Sessions

router = APIRouter(include_in_schema=False)

AccountField = Annotated[str, Form(max_length=1_000)]


@router.get("/account")
def show_account(request: Request, session: SignedIn) -> Response:
    return _account_page(request, session)


@router.post("/account")
def set_password(
    request: Request,
    app: AppDep,
    session: SignedIn,
    current: AccountField = "",
    password: AccountField = "",
    again: AccountField = "",
) -> Response:
    staff, address = session.staff, client_address(request)
    try:
        if password != again:
            raise InputError("The two new passwords differ.")
        throttle = LoginThrottle(app.database)
        if not (session.may_reset or throttle.check(staff.tenant, staff.name, current, address)):
            raise InputError("That is not your current password.")
        account = Accounts(app.database).set_password(staff, password)
    except InputError as error:
        return _account_page(request, session, 422, str(error))
    except TooManyAttemptsError as error:
        return _account_page(request, session, 429, str(error))
    done = redirect("/account", "Your password is set, and you are signed out everywhere else.")
    return replace_session(request, done, Sessions(app.database).open(account, address))


def _account_page(
    request: Request, session: Session, status: int = 200, problem: str = ""
) -> Response:
    values = {"may_reset": session.may_reset, "shortest": MIN_PASSWORD_LENGTH, "error": problem}
    return page(request, "account.html", status, **values)
