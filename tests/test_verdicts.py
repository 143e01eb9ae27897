"""A gap's interval on known counts, and the verdicts and sentences that follow from one."""

import numpy as np
import pytest

from biasflow.analysis.claim import with_holm
from biasflow.analysis.trends import mixed_families, trends
from biasflow.report.findings import evidence
from biasflow.report.plateau import plateau
from biasflow.report.sweep.robustness import Specification
from biasflow.report.sweep.section import sweep_section
from biasflow.results.folder import ModelInfo
from biasflow.stats.estimate import UNKNOWN, Estimate, Outcome, smallest_crossed_p
from biasflow.stats.gaps import Gap, Side, between_groups
from biasflow.stats.tests import Counts
from claimed import claim, section_with
from simulated import change, gap_of

A, B = [[6, 2, 12], [3, 1, 8], [9, 2, 15]], [[1, 1, 2], [0, 1, 3], [2, 0, 1]]


def cells(events):
    return Counts(np.array(events), np.full(np.shape(events), 50))


def test_the_crossed_interval_of_a_worked_example():
    found, mirrored = between_groups(cells(A), cells(B)), between_groups(cells(B), cells(A))
    expected = (0.104444, -0.129453, 0.843525, 0.198872)
    assert (*found.effect, found.p) == pytest.approx(expected, abs=1e-6)
    assert mirrored.effect == pytest.approx((-0.104444, -0.843525, 0.129453), abs=1e-6)


@pytest.mark.parametrize("terms", [1, 2, 4])
def test_the_plans_least_p_is_that_of_the_best_data(terms):
    ones = np.ones((terms, 3), int)
    best = between_groups(Counts(ones, ones), Counts(0 * ones, ones))
    assert smallest_crossed_p([terms, terms], 3) == pytest.approx(best.p)


def test_a_sweep_judges_each_specification_by_its_own_margin():
    gap, specs = gap_of(cells(A), cells(B)), []
    for margin in (0.01, 0.9):
        section = section_with(with_holm([claim(gap.test(), "m", units=gap)], 0.05, margin))
        specs.append(Specification({"margin": str(margin)}, not specs, True, "", [section]))
    (finding,) = sweep_section(specs, {"margin": ["0.01", "0.9"]}).findings
    assert "equivalent within its own margin in 1 of 2" in finding.text


def test_a_rise_in_both_groups_is_no_change_in_the_gap():
    before = gap_of(cells(A), cells(B))
    found = change(gap_of(cells(np.add(A, 10)), cells(np.add(B, 10))), before)
    assert (found.effect.value, found.p) == (0, 1)
    assert found.effect.low == -found.effect.high < 0


@pytest.mark.parametrize(
    ("shapes", "test"),
    [
        ([(10, 2), (10, 2)], "permutation"),
        ([(1, 1), (1, 1)], "fisher_exact"),
        ([(10, 1), (30, 1)], "crossed_t"),
        ([(10, 3), (10, 3)], "crossed_t"),
    ],
)
def test_which_test_a_design_gets(shapes, test):
    assert between_groups(*(cells(np.ones(shape, int)) for shape in shapes)).test == test


def compared(effect, p, a="a", b="b"):
    return claim(Outcome("t", 0, p, Estimate(*effect), 10), a, b)


@pytest.mark.parametrize(
    ("effect", "p", "margin", "verdict", "said"),
    [
        ((0.05, 0.01, 0.09), 0.001, 0.02, "different", "a higher; +5.0 points"),
        ((0, -0.01, 0.015), 0.9, 0.02, "equivalent", "equivalent within 2 points; "),
        ((0, -0.01, 0.015), 0.9, None, "undecided", "beyond 1.5 points are ruled out"),
        ((0, -0.03, 0.015), 0.9, 0.02, "undecided", "beyond 3.0 points are ruled out"),
        ((-0.01, -0.015, -0.005), 0.001, 0.02, "equivalent", "b higher, by a difference smaller"),
        ((0.05, 0.01, 0.09), 0.008, None, "undecided", "detected after Holm's correction for 2"),
        ((0.05, 0.01, 0.09), 0.02, None, "undecided", "detected at level 0.01, which is stricter"),
        ((0.05, 0.01, 0.09), 0.07, None, "undecided", "detected by the test, which is stricter"),
        (UNKNOWN, np.nan, 0.02, "undecided", "too few data to test"),
    ],
)
def test_the_three_verdicts(effect, p, margin, verdict, said):
    c, _ = with_holm([compared(effect, p), compared((0, -1, 1), 1)], 0.01, margin)
    assert c.verdict == verdict
    assert said in evidence(c)


RISE, FALL = ((0.05, 0.03, 0.07), 0.001), ((-0.05, -0.07, -0.03), 0.001)
FLAT, VAGUE = ((0, -0.01, 0.01), 1), ((0, -0.1, 0.1), 1)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (RISE, FLAT, "supported"),
        (RISE, VAGUE, "undecided"),
        (VAGUE, FLAT, "undecided"),
        (RISE, RISE, "contradicted"),
        (FALL, FLAT, "contradicted"),
    ],
)
def test_a_plateau_needs_a_rise_and_then_equivalence(before, after, verdict):
    models = [ModelInfo(name, "f", 10**i) for i, name in enumerate("abc", 1)]
    pairs = [compared(*before, "b", "a"), compared(*after, "c", "b"), compared(*VAGUE, "c", "a")]
    changes = with_holm(pairs, 0.05, 0.02)
    assert f"flat is {verdict}:" in plateau(trends(models), ["b"], changes, "it")[0]
    assert "can't be tested" in plateau(trends(models), ["c"], changes, "it")[0]


def test_a_trend_over_steps_leaves_out_step_0_and_never_mixes_with_size():
    steps = [ModelInfo(f"s{step}", "f", 5, step=step) for step in (1000, 0, 10)]
    (trend,) = trends(steps)
    assert (trend.over, trend.x) == ("steps", [1, 3])
    mixed = [*steps, ModelInfo("large", "f", 50, step=10)]
    assert not trends(mixed)
    assert "varies in both size and step" in mixed_families(mixed)[0]


def test_a_family_that_mixes_runs_or_hides_a_step_0_gets_a_warning():
    runs = [ModelInfo(run, "f", 5, f"{run}/checkpoint-{n}", n) for run, n in (("a", 5), ("b", 9))]
    assert "come from several runs" in mixed_families(runs)[0]
    early = [ModelInfo("a", "f", 5, step=0), ModelInfo("b", "f", 50, step=9)]
    assert (trends(early), len(mixed_families(early))) == ([], 1)


def test_a_template_that_one_group_lacks_is_left_out_of_the_gap():
    a, b = cells(np.tile([13, 0, 0], (10, 1))), cells(np.tile([2, 30, 30], (10, 1)))
    a.trials[:, 1:] = 0
    assert between_groups(a, b).effect.value == pytest.approx(0.22)


def test_seeds_add_no_samples_to_recorded_outputs():
    def error(seeded, seeds):
        gap = Gap(*(Side.of(cells([[events]]), seeded=seeded) for events in (4, 1)))
        return Gap.sum([gap] * seeds, [1 / seeds] * seeds, "seeds").error

    assert error(False, 4) == pytest.approx(error(False, 1))
    assert error(True, 4) == pytest.approx(error(False, 1) / 2)
