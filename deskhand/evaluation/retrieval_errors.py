"""Where the evidence that a ticket needed was lost, if it was."""

from collections.abc import Sequence

from deskhand.context.budget import OVER_BUDGET
from deskhand.domain.audience import may_see
from deskhand.domain.evidence import Candidate, Findings
from deskhand.domain.payloads import Context
from deskhand.evaluation.causes import TITLES, BlameCause, BlameKind
from deskhand.evaluation.inventory import Inventory

# By how the reason for setting a doc aside begins. Any other says that it does not hold.
_CAUSES = {
    OVER_BUDGET: BlameCause.OVER_BUDGET,
    "closest": BlameCause.UNCONVINCING,
    "repeats": BlameCause.PASSED_OVER,
    "agrees": BlameCause.PASSED_OVER,
    "does not state": BlameCause.PASSED_OVER,
    "contradict": BlameCause.CONTRADICTED,
}
_CAUSES_OF_LACK = {
    "not_permitted": BlameCause.FORBIDDEN,
    "stale": BlameCause.NOT_IN_FORCE,
    "conflict": BlameCause.CONTRADICTED,
    "too_large": BlameCause.OVER_BUDGET,
    "not_found": BlameCause.NO_RECORD,
    "source_down": BlameCause.NO_RECORD,
}


def fate_of_docs(ids: Sequence[str], context: Context, stock: Inventory) -> BlameKind | None:
    """Any one of the right docs would have done, so the one that got furthest is what counts."""
    fates = [_fate(id, context, stock) for id in ids]
    if None in fates:
        return None
    return max(filter(None, fates), key=lambda fault: list(TITLES).index(fault.cause.blame))


def fate_of_needs(context: Context) -> BlameKind | None:
    """Of what the playbook could not do without. Docs that were not found are left to others."""
    for findings in context.findings:
        if findings.omitted:
            return BlameKind(BlameCause.OVER_BUDGET, f"{findings.omitted[0]}: {OVER_BUDGET}")
        sources = {need.need: need.source for need in findings.plan if need.required}
        for missing in (each for each in findings.missing if each.need in sources):
            is_unfound_doc = sources[missing.need] == "docs" and missing.cause == "not_found"
            if missing.cause in _CAUSES_OF_LACK and not is_unfound_doc:
                return BlameKind(
                    _CAUSES_OF_LACK[missing.cause], f"{missing.need}: {missing.detail}"
                )
    return None


def searches_docs(context: Context) -> bool:
    return any(need.source == "docs" for each in context.findings for need in each.plan)


def _fate(id: str, context: Context, stock: Inventory) -> BlameKind | None:
    # A doc with no score was only linked from another, and nothing is answered from such a one.
    weighed = [
        (findings, each)
        for findings in context.findings
        for each in findings.candidates
        if each.source_id == id and each.score is not None
    ]
    if any(each.kept for _, each in weighed):
        return None
    if weighed:
        return _set_aside(*weighed[0])
    if (info := stock.docs.get(id)) is None:
        return BlameKind(BlameCause.NO_DOC, f"no doc is called {id}")
    if not may_see(context.profile.audiences, info.audience):
        return BlameKind(BlameCause.FORBIDDEN, f"{id} is for {' or '.join(info.audience)}")
    if not searches_docs(context):
        return BlameKind(
            BlameCause.NOT_SEARCHED, f"{context.findings[0].playbook} never looks for {id}"
        )
    return BlameKind(BlameCause.OUTRANKED, f"{id} is not in the top ten")


def _set_aside(findings: Findings, candidate: Candidate) -> BlameKind:
    id, why = candidate.source_id, candidate.why
    if why != "ranked lower":
        causes = (cause for start, cause in _CAUSES.items() if why.startswith(start))
        return BlameKind(next(causes, BlameCause.NOT_IN_FORCE), f"{id}: {why}")
    if findings.retrieved[:1] == (id,):
        return BlameKind(BlameCause.UNCONVINCING, f"{id}: first, but nothing in it could be quoted")
    if id not in findings.retrieved:
        return BlameKind(BlameCause.OUTRANKED, f"{id} was outranked")
    place = findings.retrieved.index(id) + 1
    return BlameKind(
        BlameCause.OUTRANKED, f"{id} is number {place}, behind {findings.retrieved[0]}"
    )
