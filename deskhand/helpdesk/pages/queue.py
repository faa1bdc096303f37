"""The queue: what needs a person, soonest deadline first."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from pydantic import BaseModel, Field

from deskhand.domain.base import digest
from deskhand.domain.queue import QUEUE_STATUSES, QueueStatus
from deskhand.helpdesk.auth.access import Agent, Viewer
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.reviewer import Reviewer
from deskhand.helpdesk.services import ServicesDep
from deskhand.insights.incidents import Incidents
from deskhand.store.repositories.queue import COUNTED_UP_TO, Queue, QueueFilter

PAGE_SIZE = 50
MOST_SKIPPED = 100

_MOST_WORDS = 8
_MOST_INCIDENTS = 3

router = APIRouter(include_in_schema=False)


class QueuePosition(BaseModel):
    """A place in the queue. A ticket's address carries it, to come back to."""

    q: str = ""
    status: QueueStatus | Literal["", "all"] = ""
    team: str = ""
    intent: str = ""
    reason: str = ""
    page: int = Field(default=1, ge=1)
    skipped: str = ""
    """A mark for each ticket that was passed over since the queue was last shown."""

    @property
    def filter(self) -> QueueFilter:
        # Whoever searches is as likely to be after a ticket that was answered.
        status = self.status or ("all" if self.q.strip() else None)
        chosen = (self.team or None, self.intent or None, self.reason or None)
        return QueueFilter(status, *chosen, words=self.q.split()[:_MOST_WORDS])

    def path(self, base: str = "/", **changes: str | int) -> str:
        kept = self.model_dump(exclude_defaults=True, exclude={"skipped"} if base == "/" else None)
        query = urlencode(kept | changes)
        return f"{base}?{query}" if query else base

    def skipping(self, thread_id: str) -> "QueuePosition":
        marks = [*self.skipped.split(), _mark(thread_id)][-MOST_SKIPPED:]
        return self.model_copy(update={"skipped": " ".join(marks)})

    def has_skipped(self, thread_id: str) -> bool:
        return _mark(thread_id) in self.skipped.split()


def _mark(thread_id: str) -> str:
    """Ids can be too long for an address to hold many."""
    return digest(thread_id)[:8]


def _place(
    q: Annotated[str, Query(max_length=200)] = "",
    status: QueueStatus | Literal["", "all"] = "",
    team: str = "",
    intent: str = "",
    reason: str = "",
    page: Annotated[int, Query(ge=1, le=100_000)] = 1,
    skipped: str = "",
) -> QueuePosition:
    return QueuePosition(
        q=q, status=status, team=team, intent=intent, reason=reason, page=page, skipped=skipped
    )


CurrentPosition = Annotated[QueuePosition, Depends(_place)]


@router.get("/")
def show(request: Request, desk: ServicesDep, staff: Viewer, place: CurrentPosition) -> Response:
    queue, wanted = Queue(desk.database), place.filter
    entries = queue.page(staff, wanted, (place.page - 1) * PAGE_SIZE, PAGE_SIZE + 1)
    is_all = place.page == 1 and len(entries) <= PAGE_SIZE
    rows = {
        "place": place,
        "entries": entries[:PAGE_SIZE],
        "has_more": len(entries) > PAGE_SIZE,
        "count": len(entries) if is_all else queue.count(staff, wanted),
        "counted_up_to": COUNTED_UP_TO,
        "incidents": Incidents(desk.database).open(staff)[:_MOST_INCIDENTS],
        "is_filtered": wanted != QueueFilter(words=[]),
    }
    if "hx-request" in request.headers:
        return page(request, "queue_rows.html", 200, **rows)
    choices = {
        "statuses": QUEUE_STATUSES,
        "teams": sorted(staff.only_teams or desk.check_loader.teams(staff.tenant)),
        "intents": desk.policy_service.intents(staff.tenant),
        "reasons": sorted({*queue.reasons(staff), place.reason} - {""}),
    }
    return page(request, "queue.html", 200, **rows, **choices)


@router.post("/")
def confirm(
    desk: ServicesDep,
    staff: Agent,
    place: CurrentPosition,
    chosen: Annotated[list[str], Form(default_factory=list, max_length=PAGE_SIZE)],
) -> Response:
    """Each choice is the ids of the actions that were shown, a space, and the ticket's id."""
    reviewer, confirmed = Reviewer(desk, staff), 0
    for choice in chosen:
        action_ids, _, thread_id = choice.partition(" ")
        confirmed += bool(reviewer.confirm(thread_id, action_ids.split(",")))
    notice = f"Confirmed the intent and team of {confirmed} ticket{'s' * (confirmed != 1)}."
    if missed := len(chosen) - confirmed:
        notice += f" {missed} had changed, and {'was' if missed == 1 else 'were'} left alone."
    return redirect(place.path(), notice)
