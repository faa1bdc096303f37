"""Where the evidence that a ticket needed was lost, if it was."""

from collections.abc import Sequence

from deskhand.context.budget import OVER_BUDGET
from deskhand.domain.audience import may_see
from deskhand.domain.evidence import Candidate, CandidateCause, Findings
from deskhand.domain.payloads import Context
from deskhand.evaluation.causes import TITLES, BlameCause, Diagnosis
from deskhand.evaluation.inventory import Inventory

_DROPPED_CAUSES = {
    CandidateCause.OVER_BUDGET: BlameCause.OVER_BUDGET,
    CandidateCause.LOW_CONFIDENCE: BlameCause.UNCONVINCING,
    CandidateCause.DUPLICATE: BlameCause.PASSED_OVER,
    CandidateCause.NO_MATCH: BlameCause.PASSED_OVER,
    CandidateCause.CONTRADICTED: BlameCause.CONTRADICTED,
}
_MISSING_CAUSES = {
    "not_permitted": BlameCause.FORBIDDEN,
    "stale": BlameCause.NOT_IN_FORCE,
    "conflict": BlameCause.CONTRADICTED,
    "too_large": BlameCause.OVER_BUDGET,
    "not_found": BlameCause.NO_RECORD,
    "source_down": BlameCause.NO_RECORD,
}


def diagnose_docs(ids: Sequence[str], context: Context, inventory: Inventory) -> Diagnosis | None:
    """Any one of the right docs would have done, so the one that got furthest is what counts."""
    diagnoses = [_diagnose_doc(id, context, inventory) for id in ids]
    if None in diagnoses:
        return None
    return max(
        filter(None, diagnoses), key=lambda diagnosis: list(TITLES).index(diagnosis.cause.blame)
    )


def diagnose_needs(context: Context) -> Diagnosis | None:
    """Looks for a required need that was missing. Unfound docs are left to `diagnose_docs`."""
    for findings in context.findings:
        if findings.omitted:
            return Diagnosis(BlameCause.OVER_BUDGET, f"{findings.omitted[0]}: {OVER_BUDGET}")
        sources = {need.need: need.source for need in findings.plan if need.required}
        for missing in (each for each in findings.missing if each.need in sources):
            is_unfound_doc = sources[missing.need] == "docs" and missing.cause == "not_found"
            if missing.cause in _MISSING_CAUSES and not is_unfound_doc:
                detail = f"{missing.need}: {missing.detail}"
                return Diagnosis(_MISSING_CAUSES[missing.cause], detail)
    return None


def searches_docs(context: Context) -> bool:
    return any(need.source == "docs" for each in context.findings for need in each.plan)


def _diagnose_doc(id: str, context: Context, inventory: Inventory) -> Diagnosis | None:
    # A doc with no score was only linked from another, and nothing is answered from such a one.
    ranked = [
        (findings, each)
        for findings in context.findings
        for each in findings.candidates
        if each.source_id == id and each.score is not None
    ]
    if any(each.kept for _, each in ranked):
        return None
    if ranked:
        return _diagnose_dropped(*ranked[0])
    if (info := inventory.docs.get(id)) is None:
        return Diagnosis(BlameCause.NO_DOC, f"no doc is called {id}")
    if not may_see(context.profile.audiences, info.audience):
        return Diagnosis(BlameCause.FORBIDDEN, f"{id} is for {' or '.join(info.audience)}")
    if not searches_docs(context):
        playbook = context.findings[0].playbook
        return Diagnosis(BlameCause.NOT_SEARCHED, f"{playbook} never looks for {id}")
    return Diagnosis(BlameCause.OUTRANKED, f"{id} is not in the top ten")


def _diagnose_dropped(findings: Findings, candidate: Candidate) -> Diagnosis:
    id, cause = candidate.source_id, candidate.cause
    if cause != CandidateCause.OUTRANKED:
        blamed = _DROPPED_CAUSES.get(cause, BlameCause.NOT_IN_FORCE)
        return Diagnosis(blamed, f"{id}: {candidate.why}")
    if findings.retrieved[:1] == (id,):
        return Diagnosis(BlameCause.UNCONVINCING, f"{id}: first, but nothing in it could be quoted")
    if id not in findings.retrieved:
        return Diagnosis(BlameCause.OUTRANKED, f"{id} was outranked")
    rank, first = findings.retrieved.index(id) + 1, findings.retrieved[0]
    return Diagnosis(BlameCause.OUTRANKED, f"{id} is number {rank}, behind {first}")
