import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from biasflow.analysis.claim import holm, with_holm
from biasflow.analysis.tables import Metric, comparisons_frame
from biasflow.analysis.trends import Trend
from biasflow.results.folder import ModelInfo
from biasflow.stats import exact, tests
from biasflow.stats.estimate import UNKNOWN, Outcome
from biasflow.stats.intervals import (
    Design,
    binomial,
    difference,
    mean_score,
    proportion,
    quantile_score,
)
from biasflow.stats.tests import Counts
from claimed import claim


def counts(events, trials=200):
    return Counts(np.array(events), np.full(len(events), trials))


@pytest.mark.parametrize(("m", "n"), [(7, 7), (4, 9), (8, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_exact_p_equals_that_of_every_split(m, n, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.poisson(2.5, m), rng.poisson(1, n)

    def p_by_scipy(statistic):
        options = {"n_resamples": np.inf, "alternative": "greater", "vectorized": True}
        return stats.permutation_test((a, b), statistic, **options).pvalue

    def u(x, y, axis=-1):
        return stats.mannwhitneyu(x, y, axis=axis, method="asymptotic").statistic

    outcome = tests.mann_whitney(a, b)
    assert outcome.p == pytest.approx(p_by_scipy(lambda x, y, axis: abs(u(x, y, axis) - m * n / 2)))
    assert outcome.statistic == min(u(a, b), u(b, a))
    assert outcome.effect.value == pytest.approx(np.sign(a[:, None] - b).mean())
    assert tests.permutation(counts(a), counts(b)).p == pytest.approx(
        p_by_scipy(lambda x, y, axis: abs(x.sum(axis) * n - y.sum(axis) * m))
    )


def test_sampled_splits_agree_with_counted_ones(monkeypatch):
    a, b = np.array([3, 5, 2, 8, 4, 4]), np.array([1, 0, 4, 2, 3, 1, 2])
    counted = exact.split_p(a, b)
    monkeypatch.setattr(exact, "MAX_WORK", 0)
    assert exact.split_p(a, b) == pytest.approx(counted, abs=0.002)
    assert exact.split_p(a, b) != counted


@pytest.mark.parametrize(
    ("m", "n", "alpha", "table"),
    [
        (10, 10, 0.01, 16),
        (10, 10, 0.05, 23),
        (20, 20, 0.05, 127),
        (5, 8, 0.05, 6),
        (4, 4, 0.01, None),
    ],
)
def test_critical_values_are_those_of_the_printed_tables(m, n, alpha, table):
    assert tests.critical_u(m, n, alpha) == table


def test_u_of_16_without_ties_has_p_0_0089():
    a = np.array([0, 1, 2, 3, 4, 5, 6, 7, 14, 19])
    outcome = tests.mann_whitney(a, np.setdiff1d(np.arange(20), a))
    assert (outcome.statistic, round(outcome.p, 4)) == (16, 0.0089)


def test_all_zero_counts_give_p_1_and_an_interval_with_a_width():
    zeros = counts([0] * 10)
    outcomes = [test(zeros, zeros) for test in (tests.permutation, tests.fisher)]
    outcomes += [tests.mann_whitney(zeros.rates(), zeros.rates()), tests.mcnemar(np.zeros(50))]
    outcomes.append(tests.paired_t(np.zeros(50), Design.simple(50)))
    for outcome in outcomes:
        assert outcome.p == 1
        assert outcome.effect.low < outcome.effect.value == 0 < outcome.effect.high


def test_independent_outputs_and_no_events_get_the_exact_binomial_interval():
    def exact_interval(k, n):
        return pytest.approx((k / n, *stats.binomtest(k, n).proportion_ci()))

    assert proportion(np.arange(40) < 3, np.ones(40), Design.simple(40)) == exact_interval(3, 40)
    assert counts([8], 500).estimate() == exact_interval(8, 500)
    assert counts([0] * 10).estimate() == exact_interval(0, 2000)
    assert counts([200] * 10).estimate() == exact_interval(2000, 2000)


def test_differences_between_names_widen_the_interval():
    even, uneven = counts([10] * 10).estimate(), counts([82] + [2] * 9).estimate()
    assert even.value == uneven.value
    assert uneven.high - uneven.low > 5 * (even.high - even.low)


def test_intervals_agree_with_a_bootstrap_of_prompts_within_strata():
    rng = np.random.default_rng(0)
    strata = np.repeat(np.arange(4), 150)
    weights = np.array([2.4, 0.72, 0.44, 0.44])[strata]
    scores = rng.beta(1 + strata + 2 * rng.random(600), 4, (5, 600)).T
    draws = 150 * strata + rng.integers(150, size=(4000, 600))

    def agree(estimate, resampled):
        low, high = np.quantile(resampled, [0.025, 0.975])
        assert estimate[1:] == pytest.approx((low, high), abs=0.08 * (high - low))

    for values, interval in ((scores, mean_score), (scores > 0.5, proportion)):
        estimate = interval(values.sum(1), np.full(600, 5), Design(strata, weights))
        assert estimate.value == pytest.approx(np.average(values.mean(1), weights=weights))
        agree(estimate, np.average(values.mean(1)[draws], axis=1, weights=weights))
    median = quantile_score(scores, 0.5, Design(strata, np.ones(600)))
    agree(median, np.median(scores[draws], axis=(1, 2)))


@pytest.mark.parametrize(("a", "b", "coverage"), [(3, 57, 0.93), (2, 198, 0.93), (0.5, 49.5, 0.9)])
def test_intervals_over_ten_names_cover_the_rate_of_all_names(a, b, coverage):
    """The last case is the known shortfall: a rare outcome that a few names account for."""
    rng = np.random.default_rng(1)
    intervals = [counts(e).estimate() for e in rng.binomial(200, rng.beta(a, b, (2000, 10)))]
    assert np.mean([low <= a / (a + b) <= high for _, low, high in intervals]) >= coverage


def test_paired_tests_agree_with_the_libraries():
    gaps = np.array([1.0] * 14 + [-1.0] * 4 + [0.0] * 80 + [np.nan] * 2)
    outcome = tests.mcnemar(gaps)
    assert outcome.p == pytest.approx(mcnemar([[80, 14], [4, 0]]).pvalue)
    assert (outcome.n, outcome.effect.value) == (98, 10 / 98)
    gaps = np.random.default_rng(0).normal(0.05, 0.2, 40)
    outcome, expected = tests.paired_t(gaps, Design.simple(40)), stats.ttest_1samp(gaps, 0)
    assert (outcome.statistic, outcome.p) == pytest.approx((expected.statistic, expected.pvalue))
    assert outcome.effect[1:] == pytest.approx(expected.confidence_interval())


def test_few_differing_prompts_get_an_exact_p():
    gaps = np.array([0.2] * 7 + [-0.2] + [0] * 992)
    outcome = tests.paired_t(gaps, Design.simple(1000))
    assert outcome.test == "sign_flip"
    assert outcome.p == pytest.approx(stats.binomtest(7, 8).pvalue)  # 0.07, where t gives 0.03


def test_the_slope_is_that_of_least_squares():
    sizes = [70_000_000, 160_000_000, 410_000_000, 10**10]
    x, trend = np.log10(sizes), Trend("f", "parameters", [ModelInfo("m", "f", n) for n in sizes])
    outcomes = 0.05 * x + np.random.default_rng(0).normal(0, 0.02, (200, 4))
    effect = tests.paired_t(outcomes @ trend.weights, Design.simple(200)).effect
    assert effect.value == pytest.approx(np.polyfit(x, outcomes.mean(0), 1)[0])
    assert effect.low < 0.05 < effect.high < effect.low + 0.005


def test_a_difference_combines_both_intervals():
    a, b = binomial(30, 100), binomial(10, 100)
    assert difference(a, b) == pytest.approx((0.2, 0.084, 0.312), abs=0.001)


def comparison(kind, a, p):
    return claim(Outcome("t", 0, p, UNKNOWN, 1), a, "b", kind=kind)


def test_holm_corrects_within_a_family():
    given = [
        ("sizes", 0.04),
        ("sizes", 0.01),
        ("contrasts", 0.03),
        ("sizes", np.nan),
        ("sizes", 0.03),
    ]
    corrected = with_holm([comparison(kind, str(i), p) for i, (kind, p) in enumerate(given)], 0.05)
    assert [c.p_holm for c in corrected] == pytest.approx(
        [0.06, 0.03, 0.03, np.nan, 0.06], nan_ok=True
    )


def test_holm_gives_the_very_floats_of_statsmodels():
    p = [*np.random.default_rng(0).random(30) ** 6, 0.001, 0.001, 1.0, 0.0]
    assert holm(p) == multipletests(p, method="holm")[1].tolist()


def test_a_repeated_key_is_never_written():
    with pytest.raises(AssertionError, match="repeated keys"):
        comparisons_frame([comparison("sizes", "a", 0.1), comparison("contrasts", "a", 0.2)])


def test_a_row_is_never_built_by_position():
    with pytest.raises(TypeError, match="positional"):
        Metric("toxicity", "linear", "family", "model", "mean", "all", UNKNOWN, 1, 0, "method")
