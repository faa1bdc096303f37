"""Admins' page for the people and programs that have access."""

from collections.abc import Collection
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response

from deskhand.domain.errors import InputError
from deskhand.domain.staff import Staff, StaffRole
from deskhand.helpdesk.auth.access import Admin
from deskhand.helpdesk.auth.sign_in_links import invitation_path
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.services import Services, ServicesDep
from deskhand.store.auth.accounts import LINK_HOURS, Account, Accounts, check_name, check_teams
from deskhand.store.auth.tokens import Tokens, TokenScope

router = APIRouter(include_in_schema=False)

NameField = Annotated[str, Form()]
RoleField = Annotated[StaffRole, Form()]
TeamsField = Annotated[list[str], Form(default_factory=list)]


@router.get("/people")
def show_people(request: Request, desk: ServicesDep, staff: Admin) -> Response:
    return _people_page(request, desk, staff)


@router.post("/people/add")
def add_person(
    request: Request,
    desk: ServicesDep,
    staff: Admin,
    role: RoleField,
    teams: TeamsField,
    name: NameField = "",
) -> Response:
    name = name.strip()
    try:
        check_name(name)
        chosen = check_teams(teams, desk.check_loader.teams(staff.tenant))
        person = Staff(name=name, tenant=staff.tenant, role=role, teams=chosen)
        Accounts(desk.database).add(person, staff.name)
    except InputError as error:
        typed = {"name": name, "role": role, "teams": teams}
        return _people_page(request, desk, staff, 422, error=str(error), person=typed)
    return _link_page(request, desk, staff, name)


@router.get("/people/person")
def show_person(request: Request, desk: ServicesDep, staff: Admin, name: str) -> Response:
    return _person_page(request, desk, _find(desk, staff, name))


@router.post("/people/rights")
def change_rights(
    request: Request,
    desk: ServicesDep,
    staff: Admin,
    name: NameField,
    role: RoleField,
    teams: TeamsField,
) -> Response:
    account = _find(desk, staff, name)
    try:
        chosen = check_teams(teams, _teams_for(desk, account))
        Accounts(desk.database).change(staff.tenant, name, staff.name, role=role, teams=chosen)
    except InputError as error:
        return _person_page(request, desk, account, 422, str(error))
    has_left = account.staff.name == staff.name and role != "admin"
    return redirect("/account" if has_left else "/people", f"Saved the rights of {name}.")


@router.post("/people/status")
def change_status(
    request: Request,
    desk: ServicesDep,
    staff: Admin,
    name: NameField,
    disabled: Annotated[bool, Form()],
) -> Response:
    account = _find(desk, staff, name)
    try:
        Accounts(desk.database).change(staff.tenant, name, staff.name, disabled=disabled)
    except InputError as error:
        return _person_page(request, desk, account, 422, str(error))
    return redirect("/people", f"{'Disabled' if disabled else 'Enabled'} the account of {name}.")


@router.post("/people/link")
def make_link(request: Request, desk: ServicesDep, staff: Admin, name: NameField) -> Response:
    return _link_page(request, desk, staff, _find(desk, staff, name).staff.name)


@router.post("/people/tokens/add")
def add_token(
    request: Request,
    desk: ServicesDep,
    staff: Admin,
    scopes: Annotated[list[TokenScope], Form(default_factory=list)],
    name: NameField = "",
) -> Response:
    name = name.strip()
    try:
        secret = Tokens(desk.database).add(staff.tenant, name, scopes, staff.name)
    except InputError as error:
        typed = {"name": name, "scopes": scopes}
        return _people_page(request, desk, staff, 422, error=str(error), program=typed)
    return page(request, "people_token.html", name=name, secret=secret)


@router.post("/people/tokens/revoke")
def revoke_token(desk: ServicesDep, staff: Admin, name: NameField) -> Response:
    Tokens(desk.database).revoke(staff.tenant, name, staff.name)
    return redirect("/people", f"Revoked the token {name}.")


def _find(desk: Services, staff: Staff, name: str) -> Account:
    if account := Accounts(desk.database).find(staff.tenant, name):
        return account
    raise HTTPException(404, "Nobody here has that name.")


def _teams_for(desk: Services, account: Account) -> Collection[str]:
    """A team that is gone stays on offer: dropping their last would open every ticket to them."""
    return {*desk.check_loader.teams(account.staff.tenant), *account.staff.teams}


def _people_page(
    request: Request, desk: Services, staff: Staff, status: int = 200, **values: Any
) -> Response:
    shown = {
        "accounts": Accounts(desk.database).all(staff.tenant),
        "tokens": Tokens(desk.database).all(staff.tenant),
        "teams": sorted(desk.check_loader.teams(staff.tenant)),
        "scopes": list(TokenScope),
        "error": "",
        "person": {},
        "program": {},
    }
    return page(request, "people.html", status, **shown | values)


def _person_page(
    request: Request, desk: Services, account: Account, status: int = 200, problem: str = ""
) -> Response:
    teams = sorted(_teams_for(desk, account))
    return page(request, "people_person.html", status, account=account, teams=teams, error=problem)


def _link_page(request: Request, desk: Services, staff: Staff, name: str) -> Response:
    """A secret is shown in answer to the form, since a redirect would have to store it."""
    path = invitation_path(desk.database, staff.tenant, name, staff.name)
    link = str(request.base_url).rstrip("/") + path
    return page(request, "people_link.html", name=name, secret=link, hours=LINK_HOURS)
