"""What the docs lack, where they disagree, and which of them lead to rejected replies."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from deskhand.helpdesk.auth.access import Agent
from deskhand.helpdesk.rendering import page
from deskhand.helpdesk.services import ServicesDep
from deskhand.insights.gaps import MOST_CLUSTERED, Gaps
from deskhand.insights.periods import PERIODS

router = APIRouter(include_in_schema=False)

_MOST_SHOWN = 20


@router.get("/gaps")
def gaps(
    request: Request,
    desk: ServicesDep,
    staff: Agent,
    period: Literal["week", "month", "quarter"] = "month",
) -> Response:
    found = Gaps(desk.database, staff, PERIODS[period].starts(desk.clock())[0])
    topics, is_partial = found.unanswered()
    return page(
        request,
        "gaps.html",
        period=period,
        periods={key: PERIODS[key] for key in ("week", "month", "quarter")},
        topics=topics[:_MOST_SHOWN],
        more_topics=len(topics[_MOST_SHOWN:]),
        clustered=MOST_CLUSTERED if is_partial else None,
        contradictions=found.contradictions()[:_MOST_SHOWN],
        rejected_docs=found.rejected_docs()[:_MOST_SHOWN],
    )
