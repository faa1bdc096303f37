"""Has the language model translate a quotation, or answer from the passages that it may see."""

from dataclasses import replace

from deskhand.domain.actions import CitedSentence, EscalationReason, passage_id
from deskhand.domain.evidence import Evidence
from deskhand.domain.payloads import Interpretation
from deskhand.handlers.decide.doc_questions import DocQuestion
from deskhand.handlers.decide.plan import ResponsePlan
from deskhand.handlers.decide.reply_parts import HandOver, ReplyPart, render_template
from deskhand.inference.llm.assistant import LlmSession
from deskhand.workspace.settings import Workspace


def translated(
    workspace: Workspace, language: str, plan: ResponsePlan, llm: LlmSession
) -> ResponsePlan:
    """A quotation that cannot be put in the customer's language is handed over."""
    result = replace(plan, parts=[], hand_overs=list(plan.hand_overs))
    for each in plan.parts:
        if not each.quoted or each.quoted.language == language:
            result.parts.append(each)
        elif text := llm.translate(each.quoted.text, language):
            body = as_quotation(workspace, language, each.quoted, text)
            result.parts.append(replace(each, body=body))
        else:
            why = f"{each.quoted.source_id} answers it, but not in the language {language}."
            result.hand_overs.append(HandOver(EscalationReason.LANGUAGE, why))
    return result


def drafted(
    workspace: Workspace, reading: Interpretation, plan: ResponsePlan, llm: LlmSession
) -> ResponsePlan | None:
    """The plan with the model's answers in it, or None if it gave none."""
    # A call is made only if the reply that announces it will pass, so that reply stays plain.
    if plan.call:
        return None
    result = replace(plan, parts=list(plan.parts), hand_overs=list(plan.hand_overs), sentences=[])
    outcomes = [each.otherwise for each in plan.questions]
    # A quotation that answers two requests stays, since an answer to one would drop the other's.
    for question in (each for each in plan.questions if outcomes.count(each.otherwise) == 1):
        try:
            answer = _answer(workspace, reading, question, llm)
        except HandOver:
            # The template cannot be filled in, and what was due without the model still can.
            continue
        if answer:
            _put_in_place(result, question.otherwise, answer[0])
            result.sentences += answer[1]
    return result if result.sentences else None


def as_quotation(workspace: Workspace, language: str, doc: Evidence, text: str) -> str:
    """The text in the wording of a quotation from the doc, which links to it."""
    scope = {"doc": {**doc.model_dump(include={"title", "url"}), "text": text}}
    return render_template(workspace, "passage.j2", language, scope)


def _answer(
    workspace: Workspace, reading: Interpretation, question: DocQuestion, llm: LlmSession
) -> tuple[ReplyPart, list[CitedSentence]] | None:
    language, passages = reading.signals.language, question.passages
    texts = [f"{each.title}\n\n{each.text}".strip() for each in passages]
    if (draft := llm.draft(question.text, texts, language, reading.earlier)) is None:
        return None
    sentences = [
        CitedSentence(
            text=text, passages=tuple(filter(None, (passage_id(passages[at]) for at in positions)))
        )
        for text, positions in draft.sentences
    ]
    cited = [passages[at] for _, positions in draft.sentences for at in positions]
    body = as_quotation(workspace, language, cited[0], draft.text)
    return ReplyPart("answer", body, tuple(each.source_id for each in cited)), sentences


def _put_in_place(plan: ResponsePlan, old: ReplyPart | HandOver, new: ReplyPart) -> None:
    if isinstance(old, HandOver):
        plan.hand_overs.remove(old)
        plan.parts.append(new)
    else:
        plan.parts[plan.parts.index(old)] = new
