"""Compares one ticket's replay with what happened, and judges the change by the reviews."""

from typing import Literal

from pydantic import Field

from deskhand.domain.base import Model
from deskhand.domain.util.strings import one_line
from deskhand.replay.case import SkippedCase
from deskhand.replay.diff.decisions import Aspect, ReplayedDecision
from deskhand.replay.diff.divergence import first_divergence
from deskhand.replay.diff.reviewer_agreement import agreement
from deskhand.replay.replayer import Replayed

_MAX_TEXT_LENGTH = 200
_ASPECTS = {"classify": "intent", "route": "route", "reply": "reply", "call": "reply"}

Result = Literal["same", "better", "worse", "changed", "unknown"]


class AspectChange(Model):
    what: Aspect
    before: str
    after: str


class Comparison(Model):
    ticket_id: str
    text: str = ""
    result: Result = Field(
        description="`changed` is a change that no review speaks for or against."
    )
    changes: tuple[AspectChange, ...] = ()
    stage: str | None = Field(default=None, description="The first that diverged.")
    why: tuple[str, ...] = ()
    not_recorded: tuple[str, ...] = ()
    reviewed: bool = False
    wrong: tuple[str, ...] = Field(default=(), description="Where it now contradicts reviewers.")
    automatic_before: tuple[str, ...] = ()
    automatic_after: tuple[str, ...] = ()


def compare(replayed: Replayed | SkippedCase) -> Comparison:
    if isinstance(replayed, SkippedCase):
        return Comparison(
            ticket_id=replayed.ticket_id, result="unknown", not_recorded=(replayed.why,)
        )
    case, ticket = replayed.before, replayed.before.ticket.data
    text = one_line(ticket.text or ticket.subject, _MAX_TEXT_LENGTH)
    before, after = ReplayedDecision(case.outcome), ReplayedDecision(replayed.after.outcome)
    changes = _changes(before, after)
    if gaps := replayed.gaps or (replayed.doubts if changes else ()):
        return Comparison(ticket_id=ticket.id, text=text, result="unknown", not_recorded=gaps)
    then, now = (agreement(each, before, case.judgement) for each in (before, after))
    stage, why = first_divergence(case, replayed.after) if changes else (None, [])
    return Comparison(
        ticket_id=ticket.id,
        text=text,
        result=_result(_scores(then, before), _scores(now, after)) if changes else "same",
        changes=changes,
        stage=stage,
        why=tuple(why),
        reviewed=bool(case.judgement),
        wrong=tuple(aspect for aspect, agrees in now.items() if not agrees),
        automatic_before=tuple(before.automatic),
        automatic_after=tuple(after.automatic),
    )


def _changes(before: ReplayedDecision, after: ReplayedDecision) -> tuple[AspectChange, ...]:
    return tuple(
        AspectChange(what=what, before=was, after=after.aspects[what])
        for what, was in before.aspects.items()
        if was != after.aspects[what]
    )


def _scores(agreeing: dict[str, bool], decision: ReplayedDecision) -> dict[str, int]:
    """A mistake that nobody would review is worse than one that waits for a person."""
    unreviewed = {_ASPECTS[each] for each in decision.automatic}
    return {name: 1 if agrees else -(name in unreviewed) for name, agrees in agreeing.items()}


def _result(then: dict[str, int], now: dict[str, int]) -> Result:
    """One thing made worse outweighs any made better."""
    improved = {worth > then[name] for name, worth in now.items() if then.get(name, worth) != worth}
    return "worse" if False in improved else "better" if improved else "changed"
