"""Whether a doc holds for this customer today, and which of two docs prevails."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from deskhand.context.request import ContextRequest
from deskhand.domain.audience import CUSTOMERS, PUBLIC
from deskhand.domain.documents import DocumentInfo

PrecedenceRule = Literal["applicability", "authority", "recency"]


def why_outdated(info: DocumentInfo, request: ContextRequest) -> str | None:
    today = request.now.date()
    if info.valid_until and info.valid_until < today:
        return f"expired on {info.valid_until}"
    if info.valid_from and info.valid_from > today:
        return f"not valid before {info.valid_from}"
    return None


def why_stale(updated_at: datetime | None, max_age: timedelta | None, now: datetime) -> str | None:
    if max_age is None or (updated_at and now - updated_at <= max_age):
        return None
    return f"stale: last updated {updated_at:%Y-%m-%d %H:%M}" if updated_at else "stale: undated"


def why_inapplicable(info: DocumentInfo, request: ContextRequest) -> str | None:
    for name, stated, actual in _conditions(info, request):
        if actual and stated.isdisjoint(actual):
            return f"for another {name}"
    return None


def why_uncertain(info: DocumentInfo, request: ContextRequest) -> str | None:
    """A doc for some region or plan is no answer for a sender who may be in another."""
    words = request.text.casefold()
    for name, stated, actual in _conditions(info, request):
        # Two letters, as in "contact us", turn up in any text.
        is_named = any(
            len(each) > 2 and re.search(rf"\b{re.escape(each)}\b", words) for each in stated
        )
        if name != "product" and not actual and not is_named:
            return f"{info.id} is for a particular {name}, and the sender's is not known"
    return None


def prevailing(
    rivals: Sequence[DocumentInfo], request: ContextRequest
) -> tuple[list[DocumentInfo], PrecedenceRule | None]:
    """The docs that no other outranks, and the last rule that narrowed them down."""
    # A doc for some region or plan may be the right one when we cannot tell the sender's.
    unknowns = {
        tuple(frozenset(stated) for _, stated, actual in _conditions(info, request) if not actual)
        for info in rivals
    }
    if len(unknowns) > 1:
        return list(rivals), None
    ranks: dict[PrecedenceRule, dict[str, float]] = {
        "applicability": {info.id: _closeness(info, request) for info in rivals},
        "authority": {info.id: info.authority for info in rivals},
        "recency": {info.id: _date_of(info) for info in rivals},
    }
    best, deciding = list(rivals), None
    for rule, rank in ranks.items():
        top = max(rank[info.id] for info in best)
        if rule == "recency" and not all(rank[info.id] for info in best):
            break
        if any(rank[info.id] < top for info in best):
            best, deciding = [info for info in best if rank[info.id] == top], rule
    return best, deciding


def _conditions(
    info: DocumentInfo, request: ContextRequest
) -> list[tuple[str, set[str], set[str]]]:
    """For each condition that the doc states: its name, the doc's values and the customer's."""
    conditions = [
        ("region", info.regions, [request.profile.value("region")]),
        ("plan", info.plans, [request.profile.value("plan")]),
        ("product", info.products, request.fields.get("product", ())),
    ]
    return [
        (name, {each.casefold() for each in stated}, {each.casefold() for each in actual if each})
        for name, stated, actual in conditions
        if stated
    ]


def _closeness(info: DocumentInfo, request: ContextRequest) -> int:
    is_for_a_few = {PUBLIC, CUSTOMERS}.isdisjoint(info.audience)
    return len(_conditions(info, request)) + is_for_a_few


def _date_of(info: DocumentInfo) -> float:
    """Zero for an undated doc, which is neither older nor newer than another."""
    if info.updated_at:
        return info.updated_at.timestamp()
    start = info.valid_from
    return datetime(start.year, start.month, start.day, tzinfo=UTC).timestamp() if start else 0
