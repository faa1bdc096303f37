"""Settles which of several docs' values stands."""

from collections.abc import Sequence

from deskhand.context.applicability import prevailing
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.context.search.hits import Hit, id_of
from deskhand.domain.evidence import CandidateCause, Conflict

Side = tuple[Hit, str, object]
"""A doc, its words, and the value that they give."""


def resolve(sides: Sequence[Side], request: ContextRequest, result: FetchResult) -> list[str]:
    """The ids of the docs whose value stands, the strongest first. Empty if nothing settles it."""
    values = {id_of(hit): value for hit, _, value in sides}
    best, rule = prevailing([hit.document.info for hit, _, _ in sides], request)
    winner = best[0].id if len({values[info.id] for info in best}) == 1 else None
    if len(set(values.values())) > 1:
        statements = {id_of(hit): words for hit, words, _ in sides}
        settled_by = rule if winner else None
        result.conflicts.append(
            Conflict(need=result.need, statements=statements, winner=winner, settled_by=settled_by)
        )
    if winner is None:
        result.lack("conflict", f"{' and '.join(values)} disagree, and nothing settles it")
        return []
    for hit, _, value in sides:
        if value != values[winner]:
            result.note(
                id_of(hit),
                CandidateCause.CONTRADICTED,
                f"contradicts {winner}, which prevails by {rule}",
                hit.score,
            )
    return list(dict.fromkeys([winner, *(id for id in values if values[id] == values[winner])]))
