"""Writing, editing and removing an article, from nothing or from a gap."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from pydantic import BaseModel

from deskhand.app.bootstrap import App
from deskhand.domain.audience import CUSTOMERS, INTERNAL, PUBLIC, parse_audiences
from deskhand.domain.documents import Document
from deskhand.domain.errors import InputError
from deskhand.domain.staff import Staff
from deskhand.helpdesk.auth.access import Admin
from deskhand.helpdesk.dependencies import AppDep, FormText
from deskhand.helpdesk.pages.gaps import GapPeriod, find_gap, gaps_of
from deskhand.helpdesk.pages.knowledge import open_doc
from deskhand.helpdesk.rendering import page, redirect
from deskhand.helpdesk.views.formatting import doc_path
from deskhand.ingestion.articles import ChangedMeanwhileError, article_id, save_article
from deskhand.insights.article_drafts import draft_article
from deskhand.insights.gaps import Gap
from deskhand.insights.personal_details import REMOVED
from deskhand.store.auth.audit import Audit

router = APIRouter(include_in_schema=False)

_NAMED = "named"
_MAX_TITLE_LENGTH, _MAX_TEXT_LENGTH, _MAX_AUDIENCE_LENGTH = 200, 50_000, 1_000
_MAX_TICKETS_READ = 50


class ArticleForm(BaseModel):
    id: str = ""
    version: str = ""
    nonce: str = ""
    gap: str = ""
    period: GapPeriod = "month"
    title: str = ""
    text: str = ""
    audience: str = ""
    readers: str = ""
    """The audiences, when `audience` says that they are named."""

    def document(self) -> Document:
        title, text = " ".join(self.title.split()), self.text.replace("\r\n", "\n").strip()
        for name, given, limit in (
            ("title", title, _MAX_TITLE_LENGTH),
            ("text", text, _MAX_TEXT_LENGTH),
        ):
            if not 0 < len(given) <= limit:
                raise InputError(f"the article needs a {name} of at most {limit:,} characters")
            if REMOVED in given:
                raise InputError(
                    f"the {name} still says {REMOVED}, where a personal detail was taken out. "
                    "Reword that part"
                )
        id = self.id or article_id(title, self.nonce or text)
        return Document(id=id, title=title, text=text, audience=self._audiences())

    def _audiences(self) -> tuple[str, ...]:
        given = self.readers if self.audience == _NAMED else self.audience
        if len(given) > _MAX_AUDIENCE_LENGTH:
            raise InputError("that list of readers is too long")
        try:
            audiences = parse_audiences(given)
        except ValueError as error:
            raise InputError(str(error)) from None
        if not audiences:
            raise InputError("choose who may read the article")
        return audiences


@router.get("/knowledge/edit")
def edit(
    request: Request,
    app: AppDep,
    staff: Admin,
    id: str = "",
    gap: str = "",
    period: GapPeriod = "month",
) -> Response:
    if id:
        return _page(request, _form_of(app, staff, id))
    typed = ArticleForm(nonce=secrets.token_urlsafe(12), gap=gap, period=period)
    if not gap:
        return _page(request, typed)
    if not (found := find_gap(app, staff, period, gap)):
        return redirect(f"/gaps?period={period}", "That gap has closed meanwhile.")
    read = app.stores.event_store.thread
    asked = (
        (each, read(staff.tenant, each.thread_id)) for each in found.questions[:_MAX_TICKETS_READ]
    )
    start = draft_article(asked, app.encoder)
    typed = typed.model_copy(update={"title": start.title, "text": start.text})
    return _page(request, typed, gap=found, replies=start.replies)


@router.post("/knowledge/edit")
def save(
    request: Request, app: AppDep, staff: Admin, typed: Annotated[ArticleForm, Form()]
) -> Response:
    gap = find_gap(app, staff, typed.period, typed.gap) if typed.gap else None
    if typed.id and not app.stores.document_store.stored(staff.tenant, [typed.id]):
        why = "this article has been removed. Save your text again to make a new one"
        return _page(request, typed.model_copy(update={"id": ""}), 409, refusal=why)
    try:
        article = typed.document()
        save_article(app.ingestor, staff.tenant, article, typed.version)
    except ChangedMeanwhileError as error:
        typed = typed.model_copy(update={"id": article.id, "version": error.version})
        return _page(request, typed, 409, gap=gap, refusal=str(error))
    except InputError as error:
        return _page(request, typed, 422, gap=gap, refusal=str(error))
    readers = f"for {' or '.join(article.audience)}"
    Audit(app.database).record(staff.tenant, staff.name, "saved an article", article.id, readers)
    app.gap_checker.check_next(staff.tenant)
    return redirect(doc_path(article.id), f"Saved. {_effect_on(gap, app, staff)}".strip())


@router.post("/knowledge/remove")
def remove(app: AppDep, staff: Admin, id: FormText) -> Response:
    _form_of(app, staff, id)
    app.stores.document_store.remove(staff.tenant, [id])
    Audit(app.database).record(staff.tenant, staff.name, "removed an article", id)
    app.gap_checker.check_next(staff.tenant)
    return redirect("/knowledge", "Removed the article.")


def _form_of(app: App, staff: Staff, id: str) -> ArticleForm:
    doc, text = open_doc(app, staff, id)
    if doc.source != "article":
        raise HTTPException(409, f"This doc comes from {doc.origin}, so change it there.")
    readers = ", ".join(doc.info.audience)
    is_named = readers not in (PUBLIC, CUSTOMERS, INTERNAL)
    return ArticleForm(
        id=id,
        version=doc.version,
        title=doc.info.title,
        text=text,
        audience=_NAMED if is_named else readers,
        readers=readers if is_named else "",
    )


def _effect_on(gap: Gap | None, app: App, staff: Staff) -> str:
    gaps = gaps_of(app, staff, "quarter")
    if gap is None or gaps.unchecked():
        return ""
    answered = {(each.thread_id, each.id) for each in gaps.answered_now()}
    left = sum((each.thread_id, each.id) not in answered for each in gap.questions)
    if not left:
        return "The gap is closed."
    return (
        f"The gap stays open for {left} of its {len(gap.questions)} questions. Check that their "
        "senders may read the article, and that it answers them in their own words."
    )


def _page(request: Request, typed: ArticleForm, status: int = 200, **more: Any) -> Response:
    values = {"typed": typed, "gap": None, "replies": None, "refusal": None, "removed": REMOVED}
    return page(request, "knowledge_edit.html", status, **values | more)
