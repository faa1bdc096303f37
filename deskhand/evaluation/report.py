"""Gathers the scores, the curves and the blame."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from deskhand.domain.base import Model
from deskhand.evaluation.blame import diagnose
from deskhand.evaluation.causes import TITLES, Blame, Diagnosis
from deskhand.evaluation.curves import CurvePoint, curves
from deskhand.evaluation.estimates import Estimate, wilson
from deskhand.evaluation.inventory import Inventory
from deskhand.evaluation.metrics import score
from deskhand.evaluation.observed import observe
from deskhand.evaluation.scoring import ScoredTicket
from deskhand.ingestion.readers.labelled import ExpectedLabels
from deskhand.streams.dry_run import DryRunResult

_MAX_EXCERPT_LENGTH = 300

Scorable = tuple[DryRunResult, ExpectedLabels, Inventory]


class Wrong(Model):
    ticket_id: str
    text: str
    blame: Blame
    detail: str
    cure: str
    harmful: bool


class Fix(Model):
    blame: Blame
    tickets: int
    harmful: int
    share: Estimate
    cures: dict[str, int]
    """With the number of tickets that each would help, most first."""


class EvaluationReport(Model):
    tickets: int
    scores: dict[str, Estimate]
    omitted: dict[str, str]
    curves: dict[str, list[CurvePoint]]
    fixes: list[Fix] = []
    """In order of priority."""
    wrong: list[Wrong] = []


def evaluate(cases: Iterable[Scorable]) -> EvaluationReport:
    """Tickets with no label are left out."""
    tickets, wrong = [], []
    for outcome, given, inventory in cases:
        if (labels := _applicable(given, outcome, inventory)) == ExpectedLabels():
            continue
        tickets.append(marked := ScoredTicket(labels, observe(outcome)))
        if diagnosis := diagnose(marked, outcome, inventory):
            wrong.append(_wrong(outcome, diagnosis, marked.is_harmful))
    return scored(tickets).model_copy(update={"fixes": _fixes(wrong, len(tickets)), "wrong": wrong})


def scored(tickets: Sequence[ScoredTicket]) -> EvaluationReport:
    """The scores alone. Blame needs Deskhand's own events, which a baseline lacks."""
    scores, omitted = score(tickets)
    return EvaluationReport(
        tickets=len(tickets), scores=scores, omitted=omitted, curves=curves(tickets)
    )


def _applicable(
    labels: ExpectedLabels, outcome: DryRunResult, inventory: Inventory
) -> ExpectedLabels:
    """An export repeats a conversation's labels on messages that are due no action of their own."""
    if outcome.interpretation and outcome.interpretation.role in ("agent_note", "agent_reply"):
        return ExpectedLabels()
    if outcome.superseded:
        return replace(labels, docs=None, answerable=None, answer=None, reply=None)
    return replace(labels, docs=labels.docs and inventory.ids_of(labels.docs))


def _wrong(outcome: DryRunResult, diagnosis: Diagnosis, is_harmful: bool) -> Wrong:
    ticket = outcome.events[0].data
    text = " ".join(f"{ticket.subject} {ticket.text}".split())
    return Wrong(
        ticket_id=ticket.id,
        text=text if len(text) <= _MAX_EXCERPT_LENGTH else f"{text[:_MAX_EXCERPT_LENGTH]}…",
        blame=diagnosis.cause.blame,
        detail=diagnosis.detail,
        cure=diagnosis.cause.cure,
        harmful=is_harmful,
    )


def _fixes(wrong: Sequence[Wrong], tickets: int) -> list[Fix]:
    """A team forgives a hand-over sooner than a wrong answer, so harm ranks before numbers."""
    blamed: dict[Blame, list[Wrong]] = defaultdict(list)
    for each in wrong:
        blamed[each.blame].append(each)
    fixes = [
        Fix(
            blame=blame,
            tickets=len(blamed[blame]),
            harmful=sum(each.harmful for each in blamed[blame]),
            share=wilson(len(blamed[blame]), tickets),
            cures=dict(Counter(each.cure for each in blamed[blame]).most_common()),
        )
        for blame in TITLES
        if blame in blamed
    ]
    return sorted(fixes, key=lambda fix: (-fix.harmful, -fix.tickets))
