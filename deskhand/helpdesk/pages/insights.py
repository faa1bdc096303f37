"""How the desk is doing: figures and charts for a period, a team and an intent."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response

from deskhand.automation.policy_store import PostgresPolicies
from deskhand.domain.base import storable
from deskhand.domain.staff import Staff
from deskhand.helpdesk.auth.access import Viewer
from deskhand.helpdesk.rendering import page
from deskhand.helpdesk.services import Services, ServicesDep
from deskhand.helpdesk.views import insight_charts
from deskhand.helpdesk.views.csv_exports import csv_file
from deskhand.insights.aggregates import Aggregates, InsightsReport, report
from deskhand.insights.periods import PERIODS
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class InsightsQuery:
    period: Literal["day", "week", "month", "quarter", "year"] = "week"
    team: str = ""
    intent: str = ""

    def query(self, **changes: str) -> str:
        return urlencode({name: value for name, value in (vars(self) | changes).items() if value})

    def report(self, desk: Services, staff: Staff) -> InsightsReport:
        team, intent = storable(self.team) or None, storable(self.intent) or None
        return report(desk.database, staff, PERIODS[self.period], desk.clock(), team, intent)


Selected = Annotated[InsightsQuery, Depends()]


@router.get("/insights")
def insights(request: Request, desk: ServicesDep, staff: Viewer, selection: Selected) -> Response:
    found, period = selection.report(desk, staff), PERIODS[selection.period]
    tolerated = PostgresPolicies(desk.database).latest(staff.tenant).tolerated
    teams = {*(staff.only_teams or desk.workspace.teams), *found.by_team, selection.team}
    intents = {
        *desk.workspace.playbooks.keys() - {DEFAULT_PLAYBOOK},
        *found.by_intent,
        selection.intent,
    }
    return page(
        request,
        "insights.html",
        selection=selection,
        periods=PERIODS,
        teams=sorted(filter(None, teams)),
        intents=sorted(filter(None, intents)),
        report=found,
        charts=insight_charts.Plots(found, period, tolerated).charts(),
        reviewed=insight_charts.REVIEWED,
        bound_of=insight_charts.bound_of,
        duration=insight_charts.duration,
        money=insight_charts.money,
    )


@router.get("/insights/export")
def export(desk: ServicesDep, staff: Viewer, selection: Selected) -> Response:
    found = selection.report(desk, staff)
    over_time = {start.isoformat(): each for start, each in found.over_time.items()}
    groups: dict[str, Mapping[Any, Aggregates]] = {
        "all": {None: found.total},
        "time": over_time,
        "team": found.by_team,
        "intent": found.by_intent,
    }
    rows = [
        ["" if cell is None else cell for cell in (by, name, *astuple(figures))]
        for by, group in groups.items()
        for name, figures in group.items()
    ]
    return csv_file(
        "insights.csv", ["by", "name", *(each.name for each in fields(Aggregates))], rows
    )
