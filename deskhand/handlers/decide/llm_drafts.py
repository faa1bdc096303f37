"""Has the language model translate or reword a quotation. It sees only the quoted passage."""

from dataclasses import replace

from deskhand.domain.actions import EscalationReason
from deskhand.handlers.decide.plan import ResponsePlan
from deskhand.handlers.decide.playbook import HandOver, ReplyPart, render_template
from deskhand.inference.llm.assistant import Consultation
from deskhand.workspace.settings import Workspace


def translated(
    workspace: Workspace, language: str, plan: ResponsePlan, llm: Consultation
) -> ResponsePlan:
    """A quotation that cannot be put in the customer's language is handed over."""
    result = ResponsePlan(hand_overs=list(plan.hand_overs))
    for each in plan.parts:
        if not each.quoted or each.quoted.language == language:
            result.parts.append(each)
        elif text := llm.translate(each.quoted.text, language):
            result.parts.append(_reworded(workspace, language, each, text))
        else:
            why = f"{each.quoted.source_id} answers it, but not in the language {language}."
            result.hand_overs.append(HandOver(EscalationReason.LANGUAGE, why))
    return result


def drafted(
    workspace: Workspace, language: str, plan: ResponsePlan, llm: Consultation
) -> ResponsePlan:
    parts = []
    for each in plan.parts:
        doc = each.quoted if each.quoted and each.quoted.language == language else None
        text = llm.draft(each.question, [doc.text], language) if doc else None
        parts.append(_reworded(workspace, language, each, text) if text else each)
    return ResponsePlan(parts, plan.hand_overs)


def _reworded(workspace: Workspace, language: str, quotation: ReplyPart, text: str) -> ReplyPart:
    assert quotation.quoted
    doc = {**quotation.quoted.model_dump(include={"title", "url"}), "text": text}
    return replace(quotation, body=render_template(workspace, "passage.j2", language, {"doc": doc}))
