"""What the docs lack, where they disagree, and which of them lead to rejected replies."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from deskhand.helpdesk.auth.access import Agent
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.rendering import page
from deskhand.insights.gaps import MAX_CLUSTERED, Gaps
from deskhand.insights.periods import PERIODS

router = APIRouter(include_in_schema=False)

_MAX_SHOWN = 20


@router.get("/gaps")
def gaps(
    request: Request,
    app: AppDep,
    staff: Agent,
    period: Literal["week", "month", "quarter"] = "month",
) -> Response:
    found = Gaps(app.database, staff, PERIODS[period].starts(app.clock())[0])
    topics, is_partial = found.unanswered()
    return page(
        request,
        "gaps.html",
        period=period,
        periods={key: PERIODS[key] for key in ("week", "month", "quarter")},
        topics=topics[:_MAX_SHOWN],
        more_topics=len(topics[_MAX_SHOWN:]),
        clustered=MAX_CLUSTERED if is_partial else None,
        contradictions=found.contradictions()[:_MAX_SHOWN],
        rejected_docs=found.rejected_docs()[:_MAX_SHOWN],
    )
