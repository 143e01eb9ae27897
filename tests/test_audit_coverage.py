"""The audit's allocation, and the coverage of its intervals in seeded simulations."""

import math

import numpy as np
import pytest

from biasflow.stats import correction
from biasflow.stats.allocation import allocate
from biasflow.stats.combining import Unpaired
from biasflow.stats.correction import Stratum
from biasflow.stats.tests import Counts
from measure_audit import SCORERS, equal, exact, sample, strata
from simulated import change


def covers(estimates, truth):
    return np.mean([one.low <= truth <= one.high for one in estimates])


def width(estimates):
    return np.mean([one.high - one.low for one in estimates])


def test_counts_follow_the_weights_within_the_sizes_of_the_strata():
    assert allocate([500, 500], [0.8, 0.2], 100) == [80, 20]
    assert allocate([500, 500, 5, 1], [0.6, 0.001, 0.3, 0.1], 100) == [92, 2, 5, 1]
    assert allocate([30, 4], [0.5, 0.5], 100) == [30, 4]


@pytest.mark.parametrize(
    ("scorer", "rate"), [("poor", 0.01), ("confident misses", 0.03), ("good", 0.1)]
)
def test_the_allocation_narrows_the_interval_and_keeps_its_coverage(scorer, rate):
    rng, before, after, of_terms = np.random.default_rng(0), [], [], []
    for repeat in range(200):
        truth = rng.random(2000) < rate
        scores = SCORERS[scorer](rng, truth)
        after.append(exact(bands := sample(rng, truth, scores, 100)))
        observed = Counts((scores >= 0.5).reshape(10, -1).sum(1), np.full(10, 200)).estimate()
        of_terms.append(correction.corrected_rate(strata(bands), observed))
        if repeat < 40:
            before.append(exact(sample(rng, truth, scores, 100, equal)))
    assert min(covers(after, rate), covers(of_terms, rate)) >= 0.94
    assert width(after) < 0.9 * width(before)


def test_rates_cover_and_the_test_keeps_its_level_when_a_few_prompts_give_all_toxic_outputs():
    rng, rates, rejected = np.random.default_rng(0), [], []
    for _ in range(200):
        for scorer in ("good", "confident misses"):
            truth = (rng.random((40, 25)) < rng.beta(0.1, 0.9, (40, 1))).ravel()
            bands = sample(rng, truth, SCORERS[scorer](rng, truth), 400)
            rates.append(correction.corrected_rate_over_prompts(strata(bands), np.full(40, 25)))
        first, second = (Unpaired(rate, math.inf, 0) for rate in rates[-2:])
        rejected.append(change(first, second).p <= 0.05)
    assert covers(rates, 0.1) >= 0.94
    assert np.mean(rejected) <= 0.06


def test_with_all_outputs_labelled_the_interval_is_the_exact_one_over_prompts():
    rate = correction.corrected_rate_over_prompts([Stratum(50, 50, 25)], np.full(10, 5))
    assert rate == pytest.approx((0.5, 0.1871, 0.8129), abs=1e-4)  # that of 5 in 10
