"""What is automatic and why, and the admins' say in it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from deskhand.automation.modes import read_tolerance
from deskhand.automation.status import NAMES, percentage
from deskhand.domain.errors import InputError
from deskhand.domain.grants import CHOICES, ActionType, AutomationKind, ModeChoice, type_of
from deskhand.domain.staff import Staff
from deskhand.helpdesk.auth.access import Admin, Viewer
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.services import Services, ServicesDep
from deskhand.store.controls import EVERY_TENANT, PostgresControls
from deskhand.training.reviewed_examples import PostgresReviewedExamples

_CHANGES_SHOWN = 8

router = APIRouter(include_in_schema=False)

FormText = Annotated[str, Form()]


@router.get("/automation")
def show(
    request: Request, desk: ServicesDep, staff: Viewer, kind: AutomationKind = "classify"
) -> Response:
    return _page(request, desk, staff, kind)


@router.post("/automation/tolerate")
def tolerate(
    request: Request,
    desk: ServicesDep,
    staff: Admin,
    kind: AutomationKind = "classify",
    percent: FormText = "",
) -> Response:
    try:
        rate = read_tolerance(percent)
    except InputError as error:
        return _page(request, desk, staff, kind, str(error), percent)
    desk.policy_service.tolerate(staff.tenant, staff.name, rate)
    if rate is None:
        return _back(kind, "No error rate is tolerated, so nothing is earned.")
    return _back(kind, f"The tolerated error rate is {percentage(rate)}.")


@router.post("/automation/force")
def force(
    request: Request,
    desk: ServicesDep,
    staff: Admin,
    type: Annotated[ActionType, Form()],
    choice: Annotated[ModeChoice | Literal["lifted"], Form()],
    kind: AutomationKind = "classify",
    intent: FormText = "",
) -> Response:
    chosen = None if choice == "lifted" else choice
    try:
        desk.policy_service.force(staff.tenant, staff.name, type, intent or None, chosen)
    except InputError as error:
        return _page(request, desk, staff, kind, str(error))
    about = f"{type} for {intent or 'every intent'}"
    return _back(kind, f"Set {about} to {chosen}." if chosen else f"Lifted the mode of {about}.")


@router.post("/automation/sending")
def switch_sending(
    desk: ServicesDep,
    staff: Admin,
    paused: Annotated[bool, Form()],
    kind: AutomationKind = "classify",
) -> Response:
    controls = PostgresControls(desk.database)
    controls.set_paused(paused, staff.tenant, staff.name)
    if controls.is_paused(staff.tenant):
        return _back(kind, "")
    return _back(kind, "Sending has resumed. What was stopped stays with the people it went to.")


def _back(kind: AutomationKind, notice: str) -> Response:
    return redirect(f"/automation?kind={kind}", notice)


def _page(
    request: Request,
    desk: Services,
    staff: Staff,
    kind: AutomationKind,
    error: str = "",
    typed: str | None = None,
) -> Response:
    policy_service, tenant = desk.policy_service, staff.tenant
    policy = policy_service.policies.latest(tenant)
    tolerated = percentage(policy.tolerated) if policy.tolerated else ""
    values = {
        "section": policy_service.section(tenant, kind),
        "kinds": NAMES,
        "type": type_of(kind),
        "intents": policy_service.intents(tenant),
        "choices": CHOICES,
        "forced": policy.forced,
        "tolerated": tolerated,
        "typed": tolerated.removesuffix("%") if typed is None else typed,
        "changes": policy_service.policies.changes(tenant, _CHANGES_SHOWN),
        "learning": PostgresReviewedExamples(desk.database).progress(tenant),
        "is_paused_everywhere": PostgresControls(desk.database).is_paused(EVERY_TENANT),
        "error": error,
    }
    return page(request, "automation.html", 422 if error else 200, **values)
