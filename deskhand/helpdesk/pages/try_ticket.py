"""Try a ticket: what Deskhand would do with it. Nothing is sent or kept."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, ValidationError

from deskhand.app.bootstrap import App
from deskhand.domain.conversation import Conversation
from deskhand.domain.conversation.queue import queue_entry
from deskhand.domain.errors import describe
from deskhand.domain.staff import Staff
from deskhand.domain.tickets import Customer, Ticket
from deskhand.handlers.intake.events import ticket_event
from deskhand.helpdesk.auth.access import Agent
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.rendering import page
from deskhand.helpdesk.views.redaction import redacted
from deskhand.helpdesk.views.ticket_view import TicketView
from deskhand.store.auth.audit import Audit
from deskhand.store.repositories.lookups import sample_customers

_OTHER_TEAM = "that ticket would go to a team that you are not in, so its outcome is not shown"

router = APIRouter(include_in_schema=False)


class TryTicketForm(BaseModel):
    text: str = ""
    customer: str = ""

    def ticket(self, tenant: str) -> Ticket:
        name = self.customer.strip()
        sender = {"email" if "@" in name else "id": name, "verified": bool(name)}
        text = self.text.replace("\r\n", "\n")
        return Ticket(
            id="trial", tenant=tenant, text=text, customer=Customer.model_validate(sender)
        )


@router.get("/try")
def show(request: Request, app: AppDep, staff: Agent) -> Response:
    return _page(request, app, staff, TryTicketForm())


@router.post("/try")
def run(
    request: Request, app: AppDep, staff: Agent, typed: Annotated[TryTicketForm, Form()]
) -> Response:
    try:
        event = ticket_event(typed.ticket(staff.tenant), app.clock())
    except ValidationError as error:
        why = describe(error) if typed.text.strip() else "write what the customer would write"
        return _page(request, app, staff, typed, 422, refusal=why)
    if typed.customer.strip():
        # This is audited because it shows a customer's records without a ticket from them.
        Audit(app.database).record(
            staff.tenant, staff.name, "tried a ticket", typed.customer.strip()
        )
    [[outcome]] = app.dry_run().run([event])
    conversation = Conversation()
    for each in outcome.events:
        conversation = conversation.after(each)
    if not staff.may_open(conversation.team):
        return _page(request, app, staff, typed, refusal=_OTHER_TEAM)
    ticket_view = TicketView(conversation, redacted(outcome.events, staff, app.database))
    return _page(
        request, app, staff, typed, ticket_view=ticket_view, entry=queue_entry("", conversation)
    )


def _page(
    request: Request,
    app: App,
    staff: Staff,
    typed: TryTicketForm,
    status: int = 200,
    **result: Any,
) -> Response:
    customers = sample_customers(app.database, staff.tenant)
    values = {"typed": typed, "customers": customers, "ticket_view": None, "refusal": None}
    return page(request, "try.html", status, **values | result)
