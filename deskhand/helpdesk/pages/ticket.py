"""One ticket: the conversation, the draft and the evidence, and every decision about it."""

import secrets
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, ValidationError, field_validator

from deskhand.domain.actions import Reply
from deskhand.domain.base import digest
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import describe
from deskhand.domain.queue import entry_of
from deskhand.domain.reviews import ReviewOutcome
from deskhand.handlers.verify.checks.registry import OVERRIDABLE
from deskhand.helpdesk.auth.access import Agent, Viewer
from deskhand.helpdesk.pages.queue import MOST_SKIPPED, PAGE_SIZE, CurrentPosition, QueuePosition
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.reviewer import Reviewer
from deskhand.helpdesk.services import ServicesDep
from deskhand.helpdesk.views.redaction import redacted
from deskhand.helpdesk.views.ticket_view import TicketView
from deskhand.insights.incidents import Incidents
from deskhand.replay.reconstruction import is_reviewed
from deskhand.replay.regression_cases import RegressionCases
from deskhand.store.repositories.queue import Queue

_DONE = {
    "approve": "Approved",
    "reject": "Rejected the draft of",
    "correct": "Saved the intent and team of",
    "reply": "Replied to",
    "note": "Added a private note to",
    "take_over": "You have taken over",
    "hand_back": "Handed back",
    "resolve": "Resolved",
}

router = APIRouter(include_in_schema=False)


class DecisionForm(BaseModel):
    """What any of the page's forms sends."""

    decision: Literal[
        "approve", "reject", "correct", "reply", "note", "take_over", "hand_back", "resolve"
    ]
    form: str = ""
    seen: int | None = None
    action_id: str | None = None
    labels: list[str] = []
    text: str = ""
    reason: str = ""
    """Why a draft is rejected, or why it is approved in spite of warnings."""
    intent: str | None = None
    team: str | None = None

    @field_validator("text")
    @classmethod
    def _as_typed(cls, text: str) -> str:
        return text.replace("\r\n", "\n").strip()

    @property
    def sends(self) -> bool:
        return self.decision in ("approve", "reply")


@router.get("/ticket")
def show(
    request: Request, desk: ServicesDep, staff: Viewer, place: CurrentPosition, id: str
) -> Response:
    return _page(request, Reviewer(desk, staff), place, id)


@router.get("/ticket/state")
def state(desk: ServicesDep, staff: Viewer, id: str) -> Response:
    """Changes when the page would, for an open page to notice."""
    return PlainTextResponse(_state_of(Reviewer(desk, staff).open(id)))


@router.get("/ticket/next")
def skip(desk: ServicesDep, staff: Viewer, place: CurrentPosition, id: str) -> Response:
    reviewer = Reviewer(desk, staff)
    reviewer.open(id)
    return redirect(_next(reviewer, place.skipping(id), id))


@router.post("/ticket")
def decide(
    request: Request,
    desk: ServicesDep,
    staff: Agent,
    place: CurrentPosition,
    id: str,
    choice: Annotated[DecisionForm, Form()],
) -> Response:
    reviewer = Reviewer(desk, staff, choice.form and digest(choice.model_dump()))
    conversation = reviewer.open(id)
    try:
        outcome = _carry_out(reviewer, id, choice, conversation)
    except ValidationError as error:
        return _page(request, reviewer, place, id, 422, refused=choice, refusal=describe(error))
    if outcome and not outcome.accepted:
        # The checks' spans count in the text as it was checked, with any secret masked.
        refused = choice.model_copy(update={"text": outcome.review.text or ""})
        why = {"refusal": outcome.refusal, "failures": outcome.failures}
        return _page(request, reviewer, place, id, 409, refused=refused, **why)
    done = _DONE[choice.decision] if outcome or choice.labels else "Nothing was changed in"
    return redirect(_onward(reviewer, place, id, choice), f"{done} {id}.")


def _carry_out(
    reviewer: Reviewer, id: str, choice: DecisionForm, conversation: Conversation
) -> ReviewOutcome | None:
    fields = choice.model_dump(exclude={"decision", "form", "labels", "intent", "team"})
    fields["text"] = _written(choice, conversation)
    fields["override"] = choice.decision == "approve" and bool(choice.reason.strip())
    if choice.decision == "correct":
        entry = entry_of(id, conversation)
        fields |= {
            name: chosen
            for name in ("intent", "team")
            if (chosen := getattr(choice, name)) and chosen != getattr(entry, name)
        }
    is_unchanged = choice.decision == "correct" and fields.keys().isdisjoint({"intent", "team"})
    outcome = None if is_unchanged else reviewer.give(id, choice.decision, **fields)
    if outcome is None or outcome.accepted:
        reviewer.confirm(id, choice.labels)
    return outcome


def _written(choice: DecisionForm, conversation: Conversation) -> str | None:
    """The form sends a draft's text back whether or not it was edited."""
    draft = conversation.drafts.get(choice.action_id or "")
    if choice.decision == "approve" and draft and isinstance(draft.action, Reply):
        return None if choice.text == draft.action.text.strip() else choice.text
    return choice.text or None


def _onward(reviewer: Reviewer, place: QueuePosition, id: str, choice: DecisionForm) -> str:
    """To the next ticket, once this one needs no more."""
    conversation = reviewer.find(id)
    is_finished = choice.decision in ("reply", "resolve") or (
        choice.sends and conversation and not entry_of(id, conversation).needs_person
    )
    if conversation and not is_finished:
        return place.path("/ticket", id=id)
    return _next(reviewer, place, id)


def _next(reviewer: Reviewer, place: QueuePosition, id: str) -> str:
    """From the top each time, so that an urgent ticket that has just come is not missed."""
    staff, queue = reviewer.staff, Queue(reviewer.desk.database)
    for entry in queue.page(staff, place.filter, 0, MOST_SKIPPED + PAGE_SIZE):
        is_free = entry.assignee in (None, staff.name) and entry.status != "answered"
        is_passed = entry.thread_id == id or place.has_skipped(entry.thread_id)
        if entry.needs_person and is_free and not is_passed:
            return place.path("/ticket", id=entry.thread_id)
    return place.path()


def _page(
    request: Request,
    reviewer: Reviewer,
    place: QueuePosition,
    id: str,
    status: int = 200,
    **refusal: Any,
) -> Response:
    desk, staff = reviewer.desk, reviewer.staff
    conversation = reviewer.open(id)
    events = redacted(desk.event_store.thread(staff.tenant, id), staff, desk.database)
    values = {
        "place": place,
        "entry": entry_of(id, conversation),
        "ticket_view": TicketView(conversation, events),
        "incident": Incidents(desk.database).of_conversation(staff, id),
        "state": _state_of(conversation),
        "form": secrets.token_urlsafe(12),
        "teams": sorted(desk.check_loader.teams(staff.tenant)),
        "intents": desk.policy_service.intents(staff.tenant),
        "is_reviewed": is_reviewed(events),
        "is_case": RegressionCases(desk.database, staff.tenant).has(id),
        "overridable": OVERRIDABLE,
        "refused": None,
        "refusal": None,
        "failures": (),
    }
    return page(request, "ticket.html", status, **values | refusal)


def _state_of(conversation: Conversation) -> str:
    shown = {"turn", "status", "team", "assignee", "escalated", "replies", "notes", "calls"}
    return digest(conversation.model_dump(include=shown), sorted(conversation.drafts))[:16]
