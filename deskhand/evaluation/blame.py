"""Finds the one stage to blame for a wrong outcome: the first at which it could not be saved."""

from collections.abc import Sequence
from typing import get_args

from deskhand.domain.actions import Escalate
from deskhand.domain.evidence import Evidence
from deskhand.domain.payloads import Concern, Context
from deskhand.evaluation.causes import BlameCause, BlameKind
from deskhand.evaluation.inventory import Inventory
from deskhand.evaluation.references import contradiction, coverage
from deskhand.evaluation.retrieval_errors import fate_of_docs, fate_of_needs, searches_docs
from deskhand.evaluation.scoring import Marked
from deskhand.streams.dry_run import DryRunResult

_HANDED_OVER_ON_READING = {*get_args(Concern), "language", "unsure", "stranger"}
_FLAWS = {
    "wrong_source": "it rests on another source",
    "edited": "the reviewer edited it",
    "rejected": "the reviewer did not send it",
}


def fault_in(marked: Marked, outcome: DryRunResult, stock: Inventory) -> BlameKind | None:
    """None for a ticket of which the labels find nothing wrong."""
    if misread := _misreading(marked, stock):
        return misread
    if marked.is_unanswered or marked.answer not in (None, "right"):
        return _fault_in_answer(marked, outcome, stock)
    return None


def _misreading(marked: Marked, stock: Inventory) -> BlameKind | None:
    labels, observed = marked.labels, marked.observed
    if marked.new_text is False:
        return BlameKind(BlameCause.WRONG_WORDS, "the new words differ from the label")
    if labels.intent and not marked.intent:
        cause = BlameCause.WRONG_INTENT if stock.knows(labels.intent) else BlameCause.UNKNOWN_INTENT
        return BlameKind(cause, f"{labels.intent} taken for {observed.intent or 'nothing'}")
    if marked.concerns is False:
        raised, due = (", ".join(each or ["none"]) for each in (observed.concerns, labels.concerns))
        return BlameKind(BlameCause.WRONG_SIGNALS, f"concerns raised: {raised}; due: {due}")
    if marked.team is False:
        return BlameKind(BlameCause.WRONG_TEAM, f"sent to {observed.team}, not {labels.team}")
    return None


def _fault_in_answer(marked: Marked, outcome: DryRunResult, stock: Inventory) -> BlameKind:
    if marked.answer == "unanswerable" and (answer := marked.observed.answer):
        source = answer.citations[0] if answer.citations else "a template"
        return BlameKind(
            BlameCause.UNANSWERABLE, f"answered from {source}, though nothing answers it"
        )
    hand_over = next((each for each in outcome.actions if isinstance(each, Escalate)), None)
    why = hand_over.brief.why if hand_over else "the customer was asked a question instead"
    if (context := outcome.context) is None:
        cause = BlameCause.NOTHING_FOUND if outcome.interpretation else BlameCause.WRONG_SIGNALS
        return BlameKind(cause, why)
    if (role := context.interpretation.role) != "request":
        return BlameKind(BlameCause.WRONG_SIGNALS, f"not taken for a request, but as {role}")
    if marked.is_unanswered and hand_over and hand_over.reason in _HANDED_OVER_ON_READING:
        return BlameKind(BlameCause.WRONG_SIGNALS, why)
    return _lost_evidence(marked, context, stock) or _fault_in_writing(marked, why)


def _lost_evidence(marked: Marked, context: Context, stock: Inventory) -> BlameKind | None:
    labels = marked.labels
    lack = fate_of_needs(context) if marked.is_unanswered else None
    evidence = [each for findings in context.findings for each in findings.evidence]
    if labels.docs:
        return fate_of_docs(labels.docs, context, stock) or lack or _old_doc(marked, evidence)
    if lack or not searches_docs(context) or any(each.kind != "doc" for each in evidence):
        return lack
    if not labels.answer:
        return (
            None
            if evidence
            else BlameKind(BlameCause.NOTHING_FOUND, "no doc was found to answer it")
        )
    if sources := stock.sources_of(labels.answer):
        return fate_of_docs(sources, context, stock)
    # An edit keeps the draft's source, however many words of its own it adds.
    if (old := _old_doc(marked, evidence)) or marked.answer == "edited":
        return old
    return BlameKind(BlameCause.NO_DOC, "no doc says what the right answer does")


def _old_doc(marked: Marked, evidence: Sequence[Evidence]) -> BlameKind | None:
    cited = {id for draft in marked.observed.drafts for id in draft.citations}
    for doc in (each for each in evidence if each.kind == "doc" and each.source_id in cited):
        if untrue := contradiction(marked.labels.answer or "", doc.text):
            return BlameKind(BlameCause.OLD_DOC, f"{doc.source_id} says {untrue}")
    return None


def _fault_in_writing(marked: Marked, why_unanswered: str) -> BlameKind:
    answer, drafts = marked.observed.answer, marked.observed.drafts
    if answer is None and drafts:
        failed = "; ".join(f"{each.check}: {each.reason}" for each in drafts[-1].checks)
        is_right = (drafts[-1], "right") in marked.drafts
        return BlameKind(
            BlameCause.BLOCKED, f"{'a false alarm' if is_right else 'blocked'} ({failed})"
        )
    if answer is None:
        return BlameKind(BlameCause.NO_ANSWER, why_unanswered)
    if untrue := contradiction(marked.labels.answer or "", answer.text):
        return BlameKind(BlameCause.UNTRUE, f"it says {untrue}")
    if marked.answer == "incomplete":
        share = coverage(marked.labels.answer or "", answer.text)
        return BlameKind(BlameCause.WRONG_TEXT, f"it has only {share:.0%} of the reference's words")
    cause = BlameCause.UNTRUE if marked.answer == "rejected" else BlameCause.WRONG_TEXT
    return BlameKind(cause, _FLAWS[str(marked.answer)])
