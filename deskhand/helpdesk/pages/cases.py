"""Keeps a reviewed ticket as a regression case."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from deskhand.helpdesk.auth.access import Agent
from deskhand.helpdesk.pages.queue import CurrentPosition
from deskhand.helpdesk.rendering import redirect
from deskhand.helpdesk.reviewer import Reviewer
from deskhand.helpdesk.services import ServicesDep
from deskhand.replay.reconstruction import is_reviewed
from deskhand.replay.regression_cases import RegressionCases

router = APIRouter(include_in_schema=False)


@router.post("/ticket/case")
def keep(
    desk: ServicesDep, staff: Agent, place: CurrentPosition, id: str, keep: Annotated[bool, Form()]
) -> Response:
    Reviewer(desk, staff).open(id)
    cases, back = RegressionCases(desk.database, staff.tenant), place.path("/ticket", id=id)
    if not keep:
        cases.remove(id, staff.name)
        return redirect(back, f"{id} is no longer a regression case.")
    if not is_reviewed(desk.event_store.thread(staff.tenant, id)):
        return redirect(back, "Review it first: a case holds changes against what you decided.")
    cases.add(id, staff.name)
    return redirect(back, f"{id} is a regression case. Changes can now be replayed against it.")
