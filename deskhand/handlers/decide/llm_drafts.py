"""The language model's part in a reply. It sees only the passage that we would have quoted."""

from dataclasses import replace

from deskhand.domain.payloads import Context
from deskhand.handlers.decide.plan import ResponsePlan
from deskhand.handlers.decide.playbook import HandOver, ReplyPart, render_template
from deskhand.inference.llm.assistant import Consultation
from deskhand.workspace.settings import Workspace


def translated(
    workspace: Workspace, context: Context, course: ResponsePlan, llm: Consultation
) -> ResponsePlan:
    """A quotation that cannot be put in the customer's language is handed over."""
    language, result = (
        context.interpretation.signals.language,
        ResponsePlan(handed=list(course.handed)),
    )
    for each in course.said:
        if not each.quoted or each.quoted.language == language:
            result.said.append(each)
        elif text := llm.translate(each.quoted.text, language):
            result.said.append(_reworded(workspace, language, each, text))
        else:
            why = f"{each.quoted.source_id} answers it, but not in the language {language}."
            result.handed.append(HandOver("language", why))
    return result


def drafted(
    workspace: Workspace, context: Context, course: ResponsePlan, llm: Consultation
) -> ResponsePlan:
    language, said = context.interpretation.signals.language, []
    for each in course.said:
        doc = each.quoted if each.quoted and each.quoted.language == language else None
        text = llm.draft(each.question, [doc.text], language) if doc else None
        said.append(_reworded(workspace, language, each, text) if text else each)
    return ResponsePlan(said, course.handed)


def _reworded(workspace: Workspace, language: str, quotation: ReplyPart, text: str) -> ReplyPart:
    assert quotation.quoted
    doc = {**quotation.quoted.model_dump(include={"title", "url"}), "text": text}
    return replace(quotation, body=render_template(workspace, "passage.j2", language, {"doc": doc}))
