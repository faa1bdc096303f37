"""Simulated teams, whose passages are right as often as a known calibration says."""

import numpy as np
import pytest
from scipy.special import expit, logit

from deskhand.automation.calibration import (
    MIN_OUTCOMES,
    SHIFT_BOUNDS,
    SLOPE_BOUNDS,
    fit_calibration,
)
from deskhand.context.answers.confidence import ANSWER_THRESHOLD
from deskhand.domain.ports import AnswerOutcome


def simulated(shift, share_sent, count=2_000):
    chance, outcomes = np.random.default_rng(0), []
    for confidence in chance.uniform(0.05, 0.99, count):
        is_right = chance.random() < expit(logit(confidence) + shift)
        was_draft = confidence >= ANSWER_THRESHOLD
        is_seen = was_draft or chance.random() < share_sent
        outcomes.append(AnswerOutcome("", confidence, was_draft, is_right and is_seen))
    return outcomes


@pytest.mark.parametrize("share_sent", [0, 0.4, 1])
@pytest.mark.parametrize("shift", [-0.7, 0, 0.7])
def test_the_fit_is_the_same_however_many_suggestions_a_team_sends(shift, share_sent):
    fitted = fit_calibration(simulated(shift, share_sent))

    for odds in logit([ANSWER_THRESHOLD, 0.9]):
        assert expit(fitted.slope * odds + fitted.shift) == pytest.approx(
            expit(odds + shift), abs=0.06
        )


def test_a_few_reviews_change_nothing_and_a_few_more_little():
    approved = [AnswerOutcome("", 0.9, True, True)] * MIN_OUTCOMES

    fitted = fit_calibration(approved)

    assert fit_calibration(approved[1:]) is None
    assert 0.9 < expit(fitted.slope * logit(0.9) + fitted.shift) < 0.94


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize("confidence", [0, 0.8, 1])
def test_it_stays_within_bounds_whatever_the_reviews(confidence, is_right):
    fitted = fit_calibration([AnswerOutcome("", confidence, True, is_right)] * 2_000)

    assert SLOPE_BOUNDS[0] <= fitted.slope <= SLOPE_BOUNDS[1]
    assert SHIFT_BOUNDS[0] <= fitted.shift <= SHIFT_BOUNDS[1]
