"""What a pause stopped, to approve one by one or together."""

from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, HTTPException, Request, Response

from deskhand.app.bootstrap import App
from deskhand.domain.base import storable
from deskhand.domain.conversation.ownership import conflict_with
from deskhand.domain.conversation.queue import queue_entry
from deskhand.domain.staff import Staff
from deskhand.helpdesk.auth.access import Agent
from deskhand.helpdesk.dependencies import AppDep, FormText
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.reviewer import Reviewer, refusal_reasons
from deskhand.store.auth.credentials import new_secret
from deskhand.store.repositories.held_drafts import HeldDraft, HeldDrafts

PATH = "/automation/held"

_PAGE_SIZE = 50

router = APIRouter(include_in_schema=False)


@router.get(PATH)
def show(request: Request, app: AppDep, staff: Agent) -> Response:
    return _page(request, app, staff)


@router.post(PATH)
def approve(
    request: Request,
    app: AppDep,
    staff: Agent,
    chosen: Annotated[list[str], Form(default_factory=list, max_length=2 * _PAGE_SIZE)],
    only: FormText = "",
    form: FormText = "",
) -> Response:
    """`only` comes from one draft's own button, and sets aside those that are ticked."""
    choices = [_parse_choice(each) for each in ([only] if only else dict.fromkeys(chosen))]
    if not choices:
        return _page(request, app, staff, 422, error="tick what should be sent first")
    reviewer, refusals = Reviewer(app, staff, form and f"held {form}"), {}
    for thread_id, action_id, turn, despite in choices:
        if reasons := _approve(reviewer, thread_id, action_id, turn, despite):
            refusals[thread_id] = reasons
    approved = len(choices) - len(refusals)
    if refusals:
        return _page(request, app, staff, 409, refusals=refusals, approved=approved)
    return redirect(PATH, f"Approved {approved}.")


def _approve(
    reviewer: Reviewer, thread_id: str, action_id: str, turn: int, despite: str
) -> list[str]:
    """Returns the reasons for a refusal."""
    if reviewer.find(thread_id) is None:
        return ["it is gone, or has moved to a team that you are not in"]
    return refusal_reasons(
        reviewer.submit(thread_id, "approve", action_id=action_id, seen=turn, despite=despite)
    )


def _choice(draft: HeldDraft, staff: Staff) -> str:
    """A draft's form value. It names any conflict that the page shows, so none is asked twice."""
    verdict, conflict = draft.verdict, conflict_with(draft.conversation, staff.name, "approve")
    shown = quote(conflict.code) if conflict else ""
    return (
        f"{draft.conversation.turn}:{quote(verdict.action.id)}:{quote(verdict.thread_id)}:{shown}"
    )


def _parse_choice(choice: str) -> tuple[str, str, int, str]:
    match [storable(unquote(each)) for each in choice.split(":")]:
        case [turn, action_id, thread_id, despite] if turn.isdecimal() and len(turn) < 10:
            return thread_id, action_id, int(turn), despite
    raise HTTPException(422, "The list of drafts is invalid. Reload and try again.")


def _page(
    request: Request, app: App, staff: Staff, status: int = 200, **result: object
) -> Response:
    drafts, total = HeldDrafts(app.database).waiting(staff, _PAGE_SIZE)
    rows = [
        {
            "entry": queue_entry(each.verdict.thread_id, each.conversation),
            "draft": each.verdict,
            "choice": _choice(each, staff),
        }
        for each in drafts
    ]
    values = {"rows": rows, "total": total, "form": new_secret(), "error": "", "refusals": {}}
    return page(request, "held.html", status, **values | result)
