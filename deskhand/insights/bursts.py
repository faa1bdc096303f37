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
FEWEST_SENDERS = 5

# How alike a topic's tickets are depends on the topic and the encoder, so several are tried.
_LIKENESSES = (SAME_TOPIC, 0.6, 0.7, 0.8)
# One ticket in 10,000 of steady traffic may look like a burst, over all the tests made on it.
_CHANCE = 1e-4 / (len(WINDOWS) * len(_LIKENESSES))
# On a busy desk the smallest drift is significant, and nobody would call it an incident.
_TIMES_USUAL = 3

Places = NDArray[np.intp]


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
    around: list[int]
    """The recent rows that are like them, which show whether it is already known."""
    usual: float
    """How many such tickets were to be expected."""
    chance: float


def burst_at(traffic: Traffic, row: int) -> Burst | None:
    """The burst that this request is part of, going by what had been written until then."""
    burst = min(_candidates(traffic, row), key=lambda each: each.chance, default=None)
    return burst if burst and burst.chance < _CHANCE else None


def known_as(incidents: Iterable[int | None]) -> int | None:
    """Given the incident of each row around a burst, the one that it continues."""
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
    """Shares are compared, not rates, so that the morning's rush of everything is no burst."""
    age = traffic.seconds[row] - traffic.seconds
    likeness = traffic.vectors @ traffic.vectors[row]
    # The request is like itself whatever happens, so its sender is no evidence.
    is_other = traffic.senders != traffic.senders[row]
    for window in WINDOWS:
        recent = np.flatnonzero((age >= 0) & (age <= window.total_seconds()) & is_other)
        before = likeness[(age > window.total_seconds()) & (age <= HISTORY.total_seconds())]
        writers = _senders_in(traffic, recent)
        for least in _LIKENESSES:
            near = recent[likeness[recent] >= least]
            alike = _senders_in(traffic, near)
            if alike + 1 < FEWEST_SENDERS or not len(before):
                break
            alike_before = int((before >= least).sum())
            usual = writers * alike_before / len(before)
            if alike < _TIMES_USUAL * usual:
                continue
            chance = _tail(alike, writers, alike_before, len(before))
            if chance >= _CHANCE:
                continue
            around = np.append(near, row)
            members = _core(traffic, around, least)
            if _senders_in(traffic, members) >= FEWEST_SENDERS:
                yield Burst(members.tolist(), around.tolist(), usual, chance)


def _senders_in(traffic: Traffic, rows: Places) -> int:
    return len(np.unique(traffic.senders[rows]))


def _core(traffic: Traffic, rows: Places, least: float) -> Places:
    """Two requests can each be like a third and unlike each other."""
    vectors = traffic.vectors[rows]
    to_others = (vectors @ vectors.sum(axis=0) - 1) / (len(rows) - 1)
    order = np.argsort(-to_others, kind="stable")
    core: Places = rows[order[to_others[order] >= least]]
    return core


def _tail(alike: int, recent: int, alike_before: int, before: int) -> float:
    """Fisher's exact test, one-sided. Importing scipy.stats would cost each worker 50 MB."""
    all_alike, ways = alike + alike_before, _log_choose(recent + before, alike + alike_before)
    return sum(
        math.exp(_log_choose(recent, count) + _log_choose(before, all_alike - count) - ways)
        for count in range(alike, min(recent, all_alike) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
