"""deskhand review"""

import uuid
from enum import StrEnum
from typing import Annotated

import typer
from pydantic import ValidationError

from deskhand.cli import options
from deskhand.cli.output import show
from deskhand.cli.wiring import App, open_app
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.conversation import Conversation
from deskhand.domain.errors import InputError, describe
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import DeadLetter, Review, Verdict
from deskhand.handlers.checks.standard import OVERRIDABLE
from deskhand.handlers.intake import review_event


class Decision(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    RESOLVE = "resolve"


def review(
    thread: Annotated[str, typer.Argument(help="The ticket's id, or its thread's if it has one.")],
    decision: Decision,
    action: Annotated[
        str, typer.Option(help="An action's id or type.", show_default="the reply or call")
    ] = "",
    text: Annotated[str | None, typer.Option(help="Send this in place of the draft.")] = None,
    reason: Annotated[str, typer.Option(help="Why, for the record.")] = "",
    override: Annotated[bool, typer.Option("--override", help="In spite of warnings.")] = False,
    team: Annotated[str | None, typer.Option(help="The team that resolved it.")] = None,
    reviewer: Annotated[str, typer.Option(envvar="USER", help="Who decides.")] = "unnamed",
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Approve or reject what waits for review, or resolve a ticket."""
    with open_app() as app:
        conversation = app.journal.conversation(tenant, thread)
        if conversation is None:
            raise InputError(f"The tenant {tenant} has no live ticket {thread}. Publish it first.")
        try:
            given = Review(
                ticket_id=thread,
                tenant=tenant,
                reviewer=reviewer,
                decision=decision.value,
                action_id=None if decision is Decision.RESOLVE else _draft_id(conversation, action),
                text=text,
                override=override,
                team=team,
                reason=reason,
            )
        except ValidationError as error:
            raise InputError(f"The review cannot be used: {describe(error)}.") from None
        event = review_event(given, str(uuid.uuid4()), app.clock())
        if decision is Decision.APPROVE:
            _refuse_if_blocked(app, event, conversation)
        if app.broker:
            with app.broker.producer() as producer:
                producer.send([event])
        else:
            app.journal.append([event])
    show(f"Sent the review. `deskhand explain {thread}` shows what comes of it.")


def _refuse_if_blocked(app: App, review: AnyEvent, conversation: Conversation) -> None:
    """A worker decides for itself. Checking here too lets the reviewer mend the text at once."""
    pipeline = app.processor().pipeline
    for event in pipeline.step("verify", [review], {review.key: conversation}, app.clock()):
        if isinstance(event.data, DeadLetter):
            raise InputError(f"Nothing was sent: {event.data.reason}.")
        if isinstance(event.data, Verdict) and (failures := event.data.action.checks):
            reasons = "; ".join(f"{each.check}: {each.reason}" for each in failures)
            is_warning = all(each.check in OVERRIDABLE for each in failures)
            cure = (
                "Edit it, or give --override and a --reason."
                if is_warning
                else "Edit it, or reject it."
            )
            raise InputError(f"Nothing was sent ({reasons}). {cure}")


def _draft_id(conversation: Conversation, wanted: str) -> str:
    names = {wanted} if wanted else {"reply", "call"}
    for id, draft in conversation.drafts.items():
        if names & {id, draft.action.type}:
            return id
    waiting = ", ".join(each.action.type for each in conversation.drafts.values()) or "nothing"
    raise InputError(f"No {wanted or 'reply or call'} waits for review there. Waiting: {waiting}.")
