"""Finds bursts: more people writing about one thing than its usual share of tickets explains."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors
from deskhand.insights.clustering import SAME_TOPIC

WINDOWS = (timedelta(minutes=15), timedelta(hours=1), timedelta(hours=6))
HISTORY = timedelta(days=7)
"""A whole week, so that every weekday's topics are in it."""
MIN_SENDERS = 5

# How alike a topic's tickets are depends on the topic and the encoder, so several are tried.
_SIMILARITY_THRESHOLDS = (SAME_TOPIC, 0.6, 0.7, 0.8)
# One ticket in 10,000 of steady traffic may look like a burst, over all the tests made on it.
_MAX_P_VALUE = 1e-4 / (len(WINDOWS) * len(_SIMILARITY_THRESHOLDS))
# On a busy desk the smallest drift is significant, and nobody would call it an incident.
_MIN_RATE_RATIO = 3

RowIndices = NDArray[np.intp]


@dataclass(frozen=True)
class Traffic:
    """One tenant's requests, a row each."""

    vectors: Vectors
    seconds: NDArray[np.float64]
    senders: NDArray[np.intp]


@dataclass(frozen=True)
class Burst:
    members: list[int]
    """Rows of the traffic, the most typical first."""
    neighbours: list[int]
    """The recent rows that are like them, which show whether it is already known."""
    usual: float
    """How many such tickets were to be expected."""
    p_value: float


def burst_at(traffic: Traffic, row: int) -> Burst | None:
    """The burst that this request is part of, judged by the traffic up to its time."""
    burst = min(_candidates(traffic, row), key=lambda each: each.p_value, default=None)
    return burst if burst and burst.p_value < _MAX_P_VALUE else None


def continued_incident(incidents: Iterable[int | None]) -> int | None:
    """The incident that a burst continues: the commonest among its neighbours' incidents."""
    counts = Counter(each for each in incidents if each is not None)
    return max(counts, key=counts.__getitem__, default=None)


def shared_error(
    affected: Mapping[str, int], customers: int, usually: Mapping[str, int], others: int
) -> str | None:
    """The error that most of a burst's customers met, and that others meet half as often.

    `affected` and `usually` count by error, among so many `customers` and `others`.
    """
    excess = {}
    for key, count in sorted(affected.items()):
        share, usual = count / customers, usually.get(key, 0) / max(others, 1)
        if count > 1 and share >= max(0.5, 2 * usual):
            excess[key] = share - usual
    return max(excess, key=excess.__getitem__, default=None)


def _candidates(traffic: Traffic, row: int) -> Iterator[Burst]:
    """Compares shares and not rates, so that a morning rush on every topic is no burst."""
    age = traffic.seconds[row] - traffic.seconds
    similarity = traffic.vectors @ traffic.vectors[row]
    # A request always matches itself, so its own sender is not counted as evidence.
    is_other = traffic.senders != traffic.senders[row]
    for window in WINDOWS:
        recent = np.flatnonzero((age >= 0) & (age <= window.total_seconds()) & is_other)
        before = similarity[(age > window.total_seconds()) & (age <= HISTORY.total_seconds())]
        writers = _senders_in(traffic, recent)
        for threshold in _SIMILARITY_THRESHOLDS:
            near = recent[similarity[recent] >= threshold]
            alike = _senders_in(traffic, near)
            if alike + 1 < MIN_SENDERS or not len(before):
                break
            alike_before = int((before >= threshold).sum())
            usual = writers * alike_before / len(before)
            if alike < _MIN_RATE_RATIO * usual:
                continue
            p_value = _fisher_p_value(alike, writers, alike_before, len(before))
            if p_value >= _MAX_P_VALUE:
                continue
            neighbours = np.append(near, row)
            members = _coherent_rows(traffic, neighbours, threshold)
            if _senders_in(traffic, members) >= MIN_SENDERS:
                yield Burst(members.tolist(), neighbours.tolist(), usual, p_value)


def _senders_in(traffic: Traffic, rows: RowIndices) -> int:
    return len(np.unique(traffic.senders[rows]))


def _coherent_rows(traffic: Traffic, rows: RowIndices, threshold: float) -> RowIndices:
    """Keeps the rows similar to the group as a whole: two neighbours of one row may differ."""
    vectors = traffic.vectors[rows]
    to_others = (vectors @ vectors.sum(axis=0) - 1) / (len(rows) - 1)
    order = np.argsort(-to_others, kind="stable")
    core: RowIndices = rows[order[to_others[order] >= threshold]]
    return core


def _fisher_p_value(alike: int, recent: int, alike_before: int, before: int) -> float:
    """Fisher's exact test, one-sided. Importing scipy.stats would cost each worker 50 MB."""
    all_alike, ways = alike + alike_before, _log_choose(recent + before, alike + alike_before)
    return sum(
        math.exp(_log_choose(recent, count) + _log_choose(before, all_alike - count) - ways)
        for count in range(alike, min(recent, all_alike) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
