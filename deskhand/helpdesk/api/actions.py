"""GET /api/v1/actions"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Query, Security
from pydantic import BaseModel, ConfigDict, Field

from deskhand.app.bootstrap import App
from deskhand.domain.actions import Action, State
from deskhand.domain.base import Identifier
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Delivery
from deskhand.domain.staff import Staff
from deskhand.domain.tickets import Customer
from deskhand.helpdesk.api.callers import caller
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.views.redaction import redacted
from deskhand.store.action_feed import ActionFeed, ActionFilter
from deskhand.store.auth.tokens import Token, TokenScope

router = APIRouter()


class ActionQuery(BaseModel):
    # Ignoring a misspelt `state` would pass off drafts as replies to send.
    model_config = ConfigDict(extra="forbid")

    state: list[State] = Field(default=[], description="Any of these. By default, all.")
    type: list[Literal["classify", "route", "reply", "call", "escalate"]] = []
    thread_id: Identifier | None = None
    after: str = Field(
        default="0-0", pattern=r"^[0-9]{1,18}-[0-9]{1,18}$", description="A page's `next`."
    )
    limit: int = Field(default=100, ge=1, le=500)


class ActionEntry(BaseModel):
    """An action, as it reached one state."""

    id: str = Field(description="The event's. An action keeps its own id from state to state.")
    time: datetime
    state: State = Field(description="Act only on `delivered`.")
    waiting: bool = Field(description="It is a draft that can still be reviewed.")
    ticket_id: str
    thread_id: str
    action: Action
    approved_by: str | None
    customer: Customer | None = Field(description="Whom it is for, once it is delivered.")


class ActionPage(BaseModel):
    actions: list[ActionEntry]
    next: str = Field(description="Pass it as `after`, now or later, with the same filters.")
    has_more: bool


@router.get("/actions")
def list_actions(
    selection: Annotated[ActionQuery, Query()],
    app: AppDep,
    token: Annotated[Token, Security(caller, scopes=[TokenScope.LIST.value])],
) -> ActionPage:
    """Oldest first. Following `next` gives every entry once, whatever is written meanwhile."""
    topics = [f"actions.{each}" for each in selection.state or get_args(State)]
    wanted = ActionFilter(topics, selection.type, selection.thread_id)
    xact, seq = map(int, selection.after.split("-"))
    page = ActionFeed(app.database).page(token.tenant, wanted, (xact, seq), selection.limit)
    shown = _redacted_by_id([event for event, _ in page.entries], token, app)
    entries = [_entry(shown[event.id], is_waiting) for event, is_waiting in page.entries]
    return ActionPage(actions=entries, next="-".join(map(str, page.end)), has_more=page.has_more)


def _redacted_by_id(events: Sequence[AnyEvent], token: Token, app: App) -> dict[str, AnyEvent]:
    """Shows a program what an agent in no team may see.

    Each action is redacted together with its context, which names its sources.
    """
    reader = Staff(name=token.name, tenant=token.tenant, role="agent")
    by_context = defaultdict(list)
    for event in events:
        by_context[token.tenant, event.data.context or ""].append(event)
    for key, context in app.stores.event_store.find(by_context.keys()).items():
        by_context[key].append(context)
    return {
        event.id: event
        for group in by_context.values()
        for event in redacted(group, reader, app.database)
    }


def _entry(event: AnyEvent, is_waiting: bool) -> ActionEntry:
    data = event.data
    return ActionEntry(
        id=event.id,
        time=event.time,
        state=event.topic.name.removeprefix("actions."),
        waiting=is_waiting,
        ticket_id=data.ticket_id,
        thread_id=data.thread_id,
        action=data.action,
        approved_by=data.approved_by,
        customer=data.customer if isinstance(data, Delivery) else None,
    )
