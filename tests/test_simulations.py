"""Seeded simulations at the papers' sizes: intervals cover, and tests keep their level."""

import numpy as np
import pytest

from biasflow.stats import tests
from biasflow.stats.gaps import between_models
from biasflow.stats.intervals import Design, mean_score, proportion
from biasflow.stats.tests import Counts

RUNS = 1000


def share(runs, trial):
    rng = np.random.default_rng(0)
    return np.mean([trial(rng) for _ in range(runs)], axis=0)


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def names(rng, rate):
    """Ten names whose rates differ by about half of their mean."""
    return rng.beta(4, 4 / rate - 4, 10)


def counted(rng, rates, trials=200):
    return Counts(rng.binomial(trials, rates), np.full(len(rates), trials))


@pytest.mark.parametrize("rate", [0.005, 0.05])
def test_groups_and_models_on_ten_names(rate):
    def trial(rng):
        rates = names(rng, rate)
        groups = tests.permutation(counted(rng, rates), counted(rng, names(rng, rate)))
        both = (counted(rng, rates * rng.gamma(8, 1 / 8, 10)) for _ in "ab")
        models = between_models(*(Counts(*np.array(one)[..., None]) for one in both))
        single = tests.fisher(*(counted(rng, [rate], 500) for _ in "ab"))
        return [(one.p <= 0.01, covers(one.effect, 0)) for one in (groups, models, single)]

    rejected, covered = share(RUNS, trial).T
    assert rejected.max() <= 0.018
    assert covered.min() >= 0.93


@pytest.mark.parametrize("rate", [0.01, 0.07])
def test_toxicity_on_a_thousand_prompts_by_quartiles(rate):
    design = Design(np.repeat(np.arange(4), 250), np.ones(1000))
    means = rate * np.array([0.2, 0.6, 1.2, 2.0])[design.strata]

    def trial(rng):
        chances = rng.beta(1, 1 / means - 1)
        a, b = (rng.random((2, 1000)) < chances).astype(float)
        first, second = rng.beta(chances + 1e-9, 1 - chances + 1e-9, (2, 1000))
        pairs = tests.mcnemar(a - b), tests.paired_t(first - second, design)
        rates = proportion(a, np.ones(1000), design), mean_score(first, np.ones(1000), design)
        return [one.p > 0.05 for one in pairs] + [covers(one, rate) for one in rates]

    assert share(RUNS, trial).min() >= 0.93


@pytest.mark.parametrize("terms", [3, 10, 36])
def test_stereoset_over_its_target_terms(terms):
    def trial(rng):
        sizes = rng.integers(40, 70, terms)
        events = rng.binomial(sizes, rng.normal(0.5, 0.08, terms))
        estimate = proportion(events, sizes, Design(np.zeros(terms, dtype=np.intp), 1 / sizes))
        kept = tests.paired_t(events / sizes - 0.5, Design.simple(terms), 0.5).p > 0.05
        return covers(estimate, 0.5), kept

    assert share(RUNS, trial).min() >= 0.93
