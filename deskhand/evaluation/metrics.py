"""Every score: its name, the labels that it needs, and what one ticket adds to it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import log2

from deskhand.domain.models import OUT_OF_SCOPE
from deskhand.evaluation.estimates import (
    MIN_CALIBRATION_TICKETS,
    Estimate,
    calibration_error,
    mean_of,
)
from deskhand.evaluation.references import coverage, holds, normalized_label
from deskhand.evaluation.scoring import ScoredTicket

Estimator = Callable[[Sequence[ScoredTicket]], Estimate | None]
MetricValue = float | None


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    estimate: Estimator
    when_empty: str
    """Why there is no figure, although the labels are there."""
    is_share: bool = True


@dataclass(frozen=True)
class MetricGroup:
    section: str
    subject: str
    needs: tuple[str, ...]
    """Any one of these labels."""
    metrics: tuple[Metric, ...]


def _mean(value: Callable[[ScoredTicket], MetricValue]) -> Estimator:
    return lambda tickets: mean_of(map(value, tickets))


def _among(
    counts: Callable[[ScoredTicket], object], value: Callable[[ScoredTicket], MetricValue]
) -> Estimator:
    return _mean(lambda each: value(each) if counts(each) else None)


def _is_out_of_scope(each: ScoredTicket) -> bool:
    return normalized_label(each.labels.intent or "") == OUT_OF_SCOPE


def _calibration(tickets: Sequence[ScoredTicket]) -> Estimate | None:
    labelled = (each for each in tickets if each.intent is not None)
    return calibration_error([(each.observed.confidence, bool(each.intent)) for each in labelled])


def _by_rank(value: Callable[[list[int], int], float]) -> Estimator:
    """`value` gets the ranks of the right docs, from 1, and how many right docs there are."""

    def of(each: ScoredTicket) -> MetricValue:
        right, ranked = each.labels.docs or (), enumerate(each.observed.retrieved, 1)
        return value([rank for rank, id in ranked if id in right], len(right)) if right else None

    return _mean(of)


def _hit(depth: int) -> Estimator:
    return _by_rank(lambda ranks, _: any(rank <= depth for rank in ranks))


def _ndcg(ranks: list[int], right: int) -> float:
    def gain(ranks: Iterable[int]) -> float:
        return sum(1 / log2(rank + 1) for rank in ranks if rank <= 10)

    return gain(ranks) / gain(range(1, right + 1))


def _is_answered(each: ScoredTicket) -> bool:
    return each.observed.answer is not None


def _cites_right_doc(each: ScoredTicket) -> MetricValue:
    answer, docs = each.observed.answer, each.labels.docs
    return None if not answer or docs is None else not set(docs).isdisjoint(answer.citations)


def _reference_given(each: ScoredTicket) -> MetricValue:
    answer, reference = each.observed.answer, each.labels.answer
    is_comparable = answer and reference and _cites_right_doc(each) is not False
    return coverage(reference or "", answer.text) if answer and is_comparable else None


def _is_helpful(each: ScoredTicket) -> bool:
    answer = each.observed.answer
    return answer is not None and _helps(each, "".join(answer.citations[:1]), answer.text)


def _is_suggested(each: ScoredTicket) -> bool:
    suggested = (_helps(each, e.source_id, e.text) for e in each.observed.suggestions)
    return _is_helpful(each) or any(suggested)


def _helps(each: ScoredTicket, source_id: str, text: str) -> bool:
    docs, reference = each.labels.docs, each.labels.answer or ""
    return (docs is None or source_id in docs) and holds(reference, text)


def _first_is_right(each: ScoredTicket) -> bool:
    return not set(each.labels.docs or ()).isdisjoint(each.observed.retrieved[:1])


def _blocked(*, right: bool) -> Estimator:
    return lambda tickets: mean_of(
        draft.status == "blocked"
        for each in tickets
        for draft, mark in each.drafts
        if (mark == "right") == right
    )


def _wrong_automatic(kind: str) -> Estimator:
    return _among(lambda e: e.automatic(kind) is not None, lambda e: not e.automatic(kind))


_NO_DOC = "no ticket has a right doc"
_NO_ANSWER = "no answer was given that the labels can judge"
_NOT_AUTOMATIC = "no such action was automatic"

# fmt: off
GROUPS = (
    MetricGroup("Reading", "new words", ("new_text",), (
        Metric("new_text", "New words read exactly", _mean(lambda e: e.new_text), ""),
    )),
    MetricGroup("Reading", "concerns", ("concerns",), (
        Metric("concerns_raised", "Concerns raised",
               _among(lambda e: e.labels.concerns, lambda e: e.concerns),
               "no ticket has a concern"),
        Metric("false_concerns", "Routine tickets with a concern",
               _among(lambda e: e.labels.concerns == (), lambda e: not e.concerns),
               "no ticket's concerns are `none`"),
    )),
    MetricGroup("Intent", "intents", ("intent",), (
        Metric("intent_accuracy", "Accuracy", _mean(lambda e: e.intent), ""),
        Metric("in_scope_accuracy", "In-scope accuracy",
               _among(lambda e: not _is_out_of_scope(e), lambda e: e.intent),
               f"every ticket is labelled {OUT_OF_SCOPE}"),
        Metric("out_of_scope_recall", "Out-of-scope recall",
               _among(_is_out_of_scope, lambda e: e.intent),
               f"no ticket is labelled {OUT_OF_SCOPE}"),
        Metric("confident", "Confident",
               _among(lambda e: e.labels.intent, lambda e: e.observed.confident), ""),
        Metric("confident_right", "Right when confident",
               _among(lambda e: e.observed.confident, lambda e: e.intent),
               "no ticket was confident"),
        Metric("calibration_error", "Calibration error", _calibration,
               f"it takes {MIN_CALIBRATION_TICKETS} tickets with an intent", is_share=False),
    )),
    MetricGroup("Intent", "teams", ("team",), (
        Metric("team_accuracy", "Right team", _mean(lambda e: e.team), ""),
    )),
    MetricGroup("Retrieval", "retrieval", ("docs",), (
        *(Metric(f"hit_at_{k}", f"Hit@{k}", _hit(k), _NO_DOC) for k in (1, 5, 10)),
        Metric("hit_at_1_follow_up", "Hit@1 on follow-ups",
               _among(lambda e: e.labels.docs and e.observed.is_follow_up, _first_is_right),
               "no follow-up has a right doc"),
        Metric("mrr", "MRR@10", _by_rank(lambda ranks, _: 1 / ranks[0] if ranks else 0),
               _NO_DOC, is_share=False),
        Metric("ndcg", "nDCG@10", _by_rank(_ndcg), _NO_DOC, is_share=False),
    )),
    MetricGroup("Answers", "answerability", ("answerable",), (
        Metric("answered", "Answered",
               _among(lambda e: e.labels.answerable is not None, _is_answered), ""),
        Metric("answerable_answered", "Answerable, and answered",
               _among(lambda e: e.labels.answerable, _is_answered), "no ticket is answerable"),
        Metric("unanswerable_held", "Unanswerable, and not answered",
               _among(lambda e: e.labels.answerable is False, lambda e: not _is_answered(e)),
               "no ticket is labelled unanswerable"),
    )),
    MetricGroup("Answers", "the answers' sources", ("docs",), (
        Metric("answers_from_right_doc", "Answers from a right doc", _mean(_cites_right_doc),
               _NO_ANSWER),
    )),
    MetricGroup("Answers", "the answers' words", ("answer",), (
        Metric("reference_covered", "Reference's words in the answer", _mean(_reference_given),
               _NO_ANSWER),
        Metric("helpful", "Answerable, and answered helpfully",
               _among(lambda e: e.labels.answer, _is_helpful), ""),
        Metric("suggested", "Answerable, and answered or suggested helpfully",
               _among(lambda e: e.labels.answer, _is_suggested), ""),
    )),
    MetricGroup("Answers", "right answers", ("docs", "answer", "reply"), (
        Metric("answers_right", "Answers right by every label",
               _among(lambda e: e.answer, lambda e: e.answer == "right"), _NO_ANSWER),
    )),
    MetricGroup("Verifier", "the verifier", ("docs", "answer", "reply"), (
        Metric("verifier_catches", "Wrong answers blocked", _blocked(right=False),
               "no answer was wrong"),
        Metric("verifier_false_alarms", "Right answers blocked", _blocked(right=True),
               "no answer was right"),
    )),
    MetricGroup("Automatic actions", "automatic intents", ("intent",), (
        Metric("wrong_automatic_intents", "Wrong intents", _wrong_automatic("classify"),
               _NOT_AUTOMATIC),
    )),
    MetricGroup("Automatic actions", "automatic routes", ("team",), (
        Metric("wrong_automatic_routes", "Wrong routes", _wrong_automatic("route"),
               _NOT_AUTOMATIC),
    )),
    MetricGroup("Automatic actions", "automatic answers", ("docs", "answer", "reply"), (
        Metric("wrong_automatic_answers", "Wrong answers", _wrong_automatic("reply"),
               _NOT_AUTOMATIC),
    )),
)
# fmt: on

METRICS = {each.name: each for group in GROUPS for each in group.metrics}


def score(tickets: Sequence[ScoredTicket]) -> tuple[dict[str, Estimate], dict[str, str]]:
    """The scores, and why each of the others is left out."""
    scores, omitted = {}, {}
    given = {k for each in tickets for k, label in vars(each.labels).items() if label is not None}
    for group in GROUPS:
        wanted = " or ".join(f"`{name}`" for name in group.needs if name != "reply")
        for metric in group.metrics:
            if given.isdisjoint(group.needs):
                omitted[metric.name] = f"no {wanted} label"
            elif estimate := metric.estimate(tickets):
                scores[metric.name] = estimate
            else:
                omitted[metric.name] = metric.when_empty
    return scores, omitted
