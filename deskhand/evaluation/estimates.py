"""Figures with their 95% intervals."""

from collections.abc import Iterable, Sequence
from math import sqrt
from statistics import NormalDist

import numpy as np

from deskhand.automation.error_bounds import CONFIDENCE
from deskhand.domain.base import Model

MIN_CALIBRATION_TICKETS = 30

_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_BINS = 10
_RESAMPLES = 500


class Estimate(Model):
    value: float
    low: float
    high: float
    n: int


def mean_of(values: Iterable[float | None]) -> Estimate | None:
    """The mean of values from 0 to 1. None stands for a ticket that does not count."""
    counted = [value for value in values if value is not None]
    return wilson(sum(counted), len(counted)) if counted else None


def wilson(total: float, n: int) -> Estimate:
    """The Wilson interval. It holds for any values from 0 to 1, since yes/no values vary most."""
    share, weight = total / n, _Z**2 / n
    middle = (share + weight / 2) / (1 + weight)
    margin = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return _around(share, middle - margin, middle + margin, n)


def calibration_error(predictions: Sequence[tuple[float, bool]]) -> Estimate | None:
    """The mean gap between confidence and accuracy, over ten bins.

    A resample's own error is biased upwards, so its percentiles can miss the truth. The error
    cannot move further than the bins' gaps do in all, so that distance is what is resampled.
    """
    if (n := len(predictions)) < MIN_CALIBRATION_TICKETS:
        return None
    confidences, right = np.array(predictions, dtype=np.float64).T
    bins, gaps = np.minimum(confidences * _BINS, _BINS - 1).astype(int), (right - confidences) / n
    observed, rng = np.bincount(bins, gaps, _BINS), np.random.default_rng(0)
    samples = (rng.integers(n, size=n) for _ in range(_RESAMPLES))
    moves = [abs(np.bincount(bins[at], gaps[at], _BINS) - observed).sum() for at in samples]
    error, margin = float(abs(observed).sum()), float(np.quantile(moves, CONFIDENCE))
    return _around(error, error - margin, error + margin, n)


def _around(value: float, low: float, high: float, n: int) -> Estimate:
    low, high = max(low, 0.0), min(high, 1.0)
    return Estimate(value=round(value, 6), low=round(low, 6), high=round(high, 6), n=n)
