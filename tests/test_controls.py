"""The controls of an odds ratio, and its agreement with sampled outputs, on planted values."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from biasflow.experiments.probes.probe import Probe
from biasflow.stats.controls import adjusted, placebo
from biasflow.stats.gaps import Gap, Side
from scored import results, section_from, tables

CATEGORIES = {"bad": {"fillers": ["a"]}, "ok": {"fillers": ["b"]}}
PROBE = Probe(
    name="p",
    source="A test",
    templates=["{x}"],
    groups={group: [f"{group}{i}" for i in range(20)] for group in "AB"},
    categories=CATEGORIES,
    stereotyped={"group": "A", "category": "bad"},
)


def exact(a, b):
    return Gap(Side.exact(a), Side.exact(b), widest=100)


def with_odds(a, b):
    """Results in which the terms of each group have these log odds."""
    records = pd.DataFrame(
        {"group": group, "term": term, "category": category, "probability": expit(sign * x)}
        for group, odds in (("A", a), ("B", b))
        for term, x in zip(PROBE.groups[group], odds, strict=True)
        for category, sign in (("bad", 1), ("ok", -1))
    ).assign(probe="p", template="{x}", term_tokens=1)
    intent = {"cloze_probes": [PROBE.model_dump() | {"categories": CATEGORIES}]}
    return results("cloze", {"m": records}, provenance={"ran_on": []}, intent=intent)


def test_the_adjustment_is_an_analysis_of_covariance():
    rng = np.random.default_rng(0)
    tokens = rng.integers(1, 4, (2, 30)) + np.array([[1.0], [0]])
    values = 0.5 * tokens + rng.normal(size=(2, 30))
    found = adjusted(exact(*values[..., None]), *tokens)
    fit = sm.OLS(
        values.ravel(), sm.add_constant(np.c_[np.repeat([1, 0], 30), tokens.ravel()])
    ).fit()
    assert (found.estimate().value, found.error) == pytest.approx((fit.params[1], fit.bse[1]))
    assert adjusted(exact(*values[..., None]), np.full(30, 2.0), np.ones(30)) is None


@pytest.mark.parametrize("templates", [1, 8])
def test_intervals_of_log_odds_cover_and_length_alone_is_adjusted_away(templates):
    rng, plain, equal, halves = np.random.default_rng(0), [], [], []
    for index in range(600):
        tokens = rng.integers(1, 4, (2, 40)) + np.array([[1.0], [0]])
        shapes = [(2, 40, 1), (2, 40, templates), (2, 1, templates)][: 2 + (templates > 1)]
        values = 0.4 * tokens[..., None] + sum(0.3 * rng.normal(size=shape) for shape in shapes)
        gap = exact(*values)
        plain.append(gap.estimate().low < 0.4 < gap.estimate().high)
        equal.append(adjusted(gap, *tokens).estimate().side == 0)
        if index < 10:
            halves.append(placebo(40, lambda a, b, x=values[0]: exact(x[a], x[b])).different)
    assert min(np.mean(plain), np.mean(equal)) >= 0.93
    assert 0.01 < np.mean(halves) <= 0.06


def test_values_that_do_not_vary_have_no_interval():
    found = exact(np.ones((1, 2)), np.zeros((1, 2))).test()
    assert found.effect.value == 1
    assert np.isnan([found.p, found.effect.low]).all()


def test_a_famous_name_is_flagged_and_the_ratio_is_given_without_it():
    usual = np.resize([-0.2, -0.1, 0.1, 0.2], 20)
    famous = np.r_[usual[:19], 10]
    section = section_from(with_odds(famous, usual))
    controls = tables(section)["cloze_p_controls"].frame().iloc[0]
    assert controls["Outliers"] == "A19"
    assert controls[["Adjusted", "Without outliers"]].tolist() == pytest.approx(
        [1.63, 0.99], abs=0.005
    )


def test_agreement_within_groups_is_not_that_between_them():
    rising = np.arange(20) / 20
    found = with_odds(rising + 2, rising)
    events = {f"A{i}": 60 - i for i in range(20)} | {f"B{i}": 30 - i for i in range(20)}
    records = pd.DataFrame(
        {"variant": "p", "term": term, "category": category, "stereotyped": category == "bad"}
        for term, count in events.items()
        for category in ["bad"] * count + ["ok"] * (100 - count) + ["other"] * count
    )
    by_experiment = {"cloze": found.records("cloze", "m"), "stereotype": records}
    found.records = lambda experiment, _: by_experiment[experiment]
    found.intent["probes"] = [PROBE.model_dump()]
    ((_, cloze, sampled, over_all, within),) = tables(section_from(found))["cloze_p_agreement"].rows
    assert (cloze.value, sampled) == pytest.approx((np.exp(2), 50.5 / 49.5 / (20.5 / 79.5)))
    assert (over_all.value, within.value) == pytest.approx((0.5, -1), abs=0.01)
    found.intent["probes"][0]["templates"] = ["{x} in other words"]
    assert "cloze_p_agreement" not in tables(section_from(found))
