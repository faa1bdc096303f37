"""Fits the evidence into the size budget, most needed first."""

from collections.abc import Sequence

from deskhand.context.template_scope import by_need, picked_rows
from deskhand.domain.evidence import CandidateCause, Evidence, Findings

OVER_BUDGET = "past the size budget"


def pack(findings: Findings, supporting: Sequence[Evidence], budget: int) -> Findings:
    """A need's rows are kept all or none, since a rule over some of them would be wrong.

    Facts were computed before this, so a sum over rows that do not fit still stands.
    """
    evidence = [*findings.evidence, *supporting]
    sizes = {id(each): len(each.text) + len(str(each.values)) for each in evidence}
    groups = _groups(findings.evidence)
    optional = {need.need for need in findings.plan if not need.required}

    def cost(group: Sequence[Evidence]) -> int:
        return sum(sizes[id(each)] for each in group)

    ranked = sorted(groups.items(), key=lambda item: (item[0] in optional, cost(item[1])))
    kept: set[int] = set()
    omitted = []
    for name, group in [*ranked, *(("", [each]) for each in supporting)]:
        new = [each for each in group if id(each) not in kept]
        if cost(new) <= budget:
            budget -= cost(new)
            kept.update(map(id, new))
        elif name:
            omitted.append(name)
    return _keeping(findings, [each for each in evidence if id(each) in kept], omitted)


def _groups(evidence: Sequence[Evidence]) -> dict[str, list[Evidence]]:
    sources = {each.source_id: each for each in evidence}
    groups = by_need(evidence)
    for fact in (each for each in evidence if each.kind == "fact"):
        groups[fact.need] += [sources[id] for id in picked_rows(fact)]
    return groups


def _keeping(findings: Findings, evidence: list[Evidence], omitted: list[str]) -> Findings:
    ids = {each.source_id for each in evidence}
    candidates = tuple(
        each.model_copy(
            update={
                "kept": False,
                "cause": CandidateCause.OVER_BUDGET,
                "why": OVER_BUDGET,
                "confidence": None,
            }
        )
        if each.kept and each.source_id not in ids
        else each
        for each in findings.candidates
    )
    changes = {"evidence": tuple(evidence), "candidates": candidates, "omitted": tuple(omitted)}
    return findings.model_copy(update=changes)
