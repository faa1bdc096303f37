"""Finds the stage to blame for a wrong outcome: the first one that went wrong."""

from collections.abc import Sequence
from typing import get_args

from deskhand.domain.actions import Escalate, EscalationReason
from deskhand.domain.evidence import Evidence
from deskhand.domain.payloads import Concern, Context
from deskhand.evaluation.causes import BlameCause, Diagnosis
from deskhand.evaluation.inventory import Inventory
from deskhand.evaluation.references import contradiction, coverage
from deskhand.evaluation.retrieval_errors import diagnose_docs, diagnose_needs, searches_docs
from deskhand.evaluation.scoring import ScoredTicket
from deskhand.streams.dry_run import DryRunResult

_READING_REASONS = {
    *get_args(Concern),
    EscalationReason.LANGUAGE,
    EscalationReason.UNSURE,
    "stranger",
}
_FLAWS = {
    "wrong_source": "it rests on another source",
    "edited": "the reviewer edited it",
    "rejected": "the reviewer did not send it",
}


def diagnose(marked: ScoredTicket, outcome: DryRunResult, inventory: Inventory) -> Diagnosis | None:
    """None if the labels show nothing wrong."""
    if misread := _diagnose_reading(marked, inventory):
        return misread
    if marked.is_unanswered or marked.answer not in (None, "right"):
        return _diagnose_answer(marked, outcome, inventory)
    return None


def _diagnose_reading(marked: ScoredTicket, inventory: Inventory) -> Diagnosis | None:
    labels, observed = marked.labels, marked.observed
    if marked.new_text is False:
        return Diagnosis(BlameCause.WRONG_WORDS, "the new words differ from the label")
    if labels.intent and not marked.intent:
        cause = (
            BlameCause.WRONG_INTENT if inventory.knows(labels.intent) else BlameCause.UNKNOWN_INTENT
        )
        return Diagnosis(cause, f"{labels.intent} taken for {observed.intent or 'nothing'}")
    if marked.concerns is False:
        raised, due = (", ".join(each or ["none"]) for each in (observed.concerns, labels.concerns))
        return Diagnosis(BlameCause.WRONG_SIGNALS, f"concerns raised: {raised}; due: {due}")
    if marked.team is False:
        return Diagnosis(BlameCause.WRONG_TEAM, f"sent to {observed.team}, not {labels.team}")
    return None


def _diagnose_answer(
    marked: ScoredTicket, outcome: DryRunResult, inventory: Inventory
) -> Diagnosis:
    if marked.answer == "unanswerable" and (answer := marked.observed.answer):
        source = answer.citations[0] if answer.citations else "a template"
        detail = f"answered from {source}, though nothing answers it"
        return Diagnosis(BlameCause.UNANSWERABLE, detail)
    hand_over = next((each for each in outcome.actions if isinstance(each, Escalate)), None)
    why = hand_over.brief.why if hand_over else "the customer was asked a question instead"
    if (context := outcome.context) is None:
        cause = BlameCause.NOTHING_FOUND if outcome.interpretation else BlameCause.WRONG_SIGNALS
        return Diagnosis(cause, why)
    if (role := context.interpretation.role) != "request":
        return Diagnosis(BlameCause.WRONG_SIGNALS, f"not taken for a request, but as {role}")
    if marked.is_unanswered and hand_over and hand_over.reason in _READING_REASONS:
        return Diagnosis(BlameCause.WRONG_SIGNALS, why)
    return _lost_evidence(marked, context, inventory) or _diagnose_writing(marked, why)


def _lost_evidence(
    marked: ScoredTicket, context: Context, inventory: Inventory
) -> Diagnosis | None:
    labels = marked.labels
    missing = diagnose_needs(context) if marked.is_unanswered else None
    evidence = [each for findings in context.findings for each in findings.evidence]
    if labels.docs:
        return (
            diagnose_docs(labels.docs, context, inventory) or missing or _old_doc(marked, evidence)
        )
    if missing or not searches_docs(context) or any(each.kind != "doc" for each in evidence):
        return missing
    if not labels.answer:
        nothing_found = Diagnosis(BlameCause.NOTHING_FOUND, "no doc was found to answer it")
        return None if evidence else nothing_found
    if sources := inventory.sources_of(labels.answer):
        return diagnose_docs(sources, context, inventory)
    # An edit keeps the draft's source, however many words of its own it adds.
    if (old := _old_doc(marked, evidence)) or marked.answer == "edited":
        return old
    return Diagnosis(BlameCause.NO_DOC, "no doc says what the right answer does")


def _old_doc(marked: ScoredTicket, evidence: Sequence[Evidence]) -> Diagnosis | None:
    cited = {id for draft in marked.observed.drafts for id in draft.citations}
    for doc in (each for each in evidence if each.kind == "doc" and each.source_id in cited):
        if untrue := contradiction(marked.labels.answer or "", doc.text):
            return Diagnosis(BlameCause.OLD_DOC, f"{doc.source_id} says {untrue}")
    return None


def _diagnose_writing(marked: ScoredTicket, why_unanswered: str) -> Diagnosis:
    answer, drafts = marked.observed.answer, marked.observed.drafts
    if answer is None and drafts:
        failed = "; ".join(f"{each.check}: {each.reason}" for each in drafts[-1].checks)
        verdict = "a false alarm" if (drafts[-1], "right") in marked.drafts else "blocked"
        return Diagnosis(BlameCause.BLOCKED, f"{verdict} ({failed})")
    if answer is None:
        return Diagnosis(BlameCause.NO_ANSWER, why_unanswered)
    if untrue := contradiction(marked.labels.answer or "", answer.text):
        return Diagnosis(BlameCause.UNTRUE, f"it says {untrue}")
    if marked.answer == "incomplete":
        share = coverage(marked.labels.answer or "", answer.text)
        return Diagnosis(BlameCause.WRONG_TEXT, f"it has only {share:.0%} of the reference's words")
    cause = BlameCause.UNTRUE if marked.answer == "rejected" else BlameCause.WRONG_TEXT
    return Diagnosis(cause, _FLAWS[str(marked.answer)])
