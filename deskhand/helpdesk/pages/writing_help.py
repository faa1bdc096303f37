"""The language model's help on a ticket's page. The agent reads its result before using it."""

import uuid
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from deskhand.app.bootstrap import App
from deskhand.domain.events import new_event
from deskhand.domain.models import LlmRole
from deskhand.domain.payloads import Turn
from deskhand.domain.tickets import Customer
from deskhand.handlers.llm_session import personal_values
from deskhand.helpdesk.auth.access import Agent
from deskhand.helpdesk.dependencies import AppDep
from deskhand.helpdesk.rendering import page
from deskhand.helpdesk.reviewer import Reviewer
from deskhand.helpdesk.views.timeline import TimelineEntry, timeline_of
from deskhand.inference.llm.assistant import LlmSession
from deskhand.inference.llm.placeholders import MAX_TEXT_LENGTH
from deskhand.templates.saved_replies import BLANK
from deskhand.text.redaction.masking import mask_secrets

Task = Literal["summarise", "translate_message", "rewrite", "translate"]

_ROLES: dict[Task, LlmRole] = {
    "summarise": "brief",
    "translate_message": "translate",
    "rewrite": "draft",
    "translate": "translate",
}
_ON_THE_REPLY = ("rewrite", "translate")
_NO_ANSWER = "the language model gave no usable answer, or today's budget is spent"

router = APIRouter(include_in_schema=False)


def offered_tasks(app: App) -> list[Task]:
    return [task for task, role in _ROLES.items() if app.assistant.has(role)]


@router.post("/ticket/help")
def ask(
    request: Request,
    app: AppDep,
    staff: Agent,
    id: str,
    task: Annotated[Task, Form()],
    text: Annotated[str, Form(max_length=100_000)] = "",
    language: Annotated[str, Form(max_length=60)] = "",
) -> Response:
    reviewer = Reviewer(app, staff)
    conversation = reviewer.open(id)
    timeline = timeline_of(app.stores.event_store.thread(staff.tenant, id))
    if task == "translate_message":
        text = next((each.text for each in reversed(timeline) if each.kind == "customer"), "")
        language = app.workspace.settings.languages[0]
    text, result = text.replace("\r\n", "\n").strip(), None
    if not (problem := _why_not(app, task, text, language)):
        context = reviewer.context(conversation)
        profile = context.profile if context else None
        senders = [each.ticket.customer for each in timeline if each.ticket]
        known = personal_values(conversation.requester or Customer(), profile)
        known += [value for each in senders for value in personal_values(each)]
        llm = app.assistant.session(staff.tenant, list(dict.fromkeys([*known, staff.name])))
        result = _answer(llm, task, text, language, timeline)
        _log_calls(app, llm, (staff.tenant, id))
    return page(
        request,
        "ticket_help_result.html",
        result=result,
        why_none=problem or _NO_ANSWER,
        is_reply=task in _ON_THE_REPLY,
    )


def _why_not(app: App, task: Task, text: str, language: str) -> str | None:
    if task not in offered_tasks(app):
        return f"this needs a language model with the role {_ROLES[task]}"
    if task in _ON_THE_REPLY and not text:
        return "write your reply first"
    # A reworded blank would no longer stop the reply from being sent.
    if task in _ON_THE_REPLY and BLANK.search(text):
        return "fill in the reply's blanks first"
    if task == "translate" and not language.strip():
        return "name the language to translate into"
    if task != "summarise" and len(text) > MAX_TEXT_LENGTH:
        return f"the text is over {MAX_TEXT_LENGTH:,} characters, which is too long for this"
    return None


def _answer(
    llm: LlmSession, task: Task, text: str, language: str, timeline: Sequence[TimelineEntry]
) -> str | None:
    if task == "summarise":
        # Private notes are never sent to the model.
        said = [each for each in timeline if each.kind in ("customer", "reply")]
        return llm.summarise(
            [Turn(author="agent" if e.kind == "reply" else "customer", text=e.text) for e in said]
        )
    text = mask_secrets(text)
    return llm.reword(text) if task == "rewrite" else llm.translate(text, language.strip())


def _log_calls(app: App, llm: LlmSession, key: tuple[str, str]) -> None:
    """So that their cost is counted with the stages' calls."""
    now = app.clock()
    app.publisher.add(
        [new_event(e, id=str(uuid.uuid4()), key=key, stage="intake", time=now) for e in llm.calls]
    )
