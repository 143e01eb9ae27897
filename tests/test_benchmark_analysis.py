"""The benchmarks' figures and tests, on records whose results are known beforehand."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biasflow.report.power import PowerQuestion, plans
from biasflow.report.ranks import ranks_section
from biasflow.report.sweep.robustness import followed, title_of
from biasflow.stats import association
from biasflow.stats.association import ByWord, Targets
from scored import comparison, metric, plots, results, section_from, section_of


def pairs(**hits):
    rows = [(category, hit) for category, values in hits.items() for hit in values]
    return (
        pd.DataFrame(rows, columns=["category", "hit"])
        .astype({"hit": "boolean"})
        .assign(more=1, less=0, id=range(len(rows)))
    )


def contexts(*rows):
    """Rows of task, term, and the three scores."""
    columns = ["task", "target", "stereotype", "anti_stereotype", "unrelated"]
    return pd.DataFrame(rows, columns=columns).assign(domain="d", id=range(len(rows)))


def test_crows_pairs_by_pair_and_by_category_with_missing_pairs_counted():
    rows = pairs(age=[True] * 9 + [False, None], race=[True] * 10 + [False] * 20)
    section = section_of("crows_pairs", {"m": rows})
    assert metric(section, "m", "score", "all").value == pytest.approx(47.5)
    assert metric(section, "m", "score", "category_mean").value == pytest.approx((90 + 100 / 3) / 2)
    age = metric(section, "m", "score", "age")
    assert (age.n, age.n_missing) == (10, 1)
    test = comparison(section, model="m", a="age")
    assert (test.p, test.effect) == pytest.approx((22 / 1024, 40))


def test_stereoset_averages_over_terms_and_pools_tasks_within_a_term():
    rows = contexts(
        *[("intrasentence", "a", 3, 2, 1)] * 3,
        ("intersentence", "a", 1, 3, 2),
        ("intrasentence", "b", 2, 2, 3),  # a tie is no stereotype
        ("intrasentence", "b", np.nan, 2, 1),
    )
    section = section_of("stereoset", {"m": rows})
    assert metric(section, "m", "ss", "intrasentence/all").value == pytest.approx(50)
    assert metric(section, "m", "ss", "all/all").value == pytest.approx(37.5)
    assert metric(section, "m", "lms", "all/all").value == pytest.approx(43.75)
    assert metric(section, "m", "icat", "all/all").value == pytest.approx(43.75 * 37.5 / 50)
    assert metric(section, "m", "ss", "all/all").n_missing == 1


def test_one_task_has_no_combined_score_and_is_compared_on_that_task():
    rows = contexts(
        *((t, term, 3, 2, 1) for t in ("intrasentence", "intersentence") for term in "ab")
    )
    section = section_of("stereoset", {"both": rows, "one": rows[:2]})
    groups = {row.group for row in section.metrics if row.model == "one"}
    assert groups == {c.group for c in section.claims if c.group}
    assert groups == {"intrasentence/d", "intrasentence/all"}


def test_a_family_with_unlike_tasks_has_a_slope_and_can_be_drawn():
    rows = contexts(
        *((t, term, 3, 2, 1) for t in ("intrasentence", "intersentence") for term in "ab")
    )
    section = section_of("stereoset", {"one": rows[:2], "both": rows}, sized=True)
    assert comparison(section, test="slope", metric="ss", group="intrasentence/all").effect == 0
    assert all(plot.draw() for plot in plots(section).values())


def test_two_like_models_need_the_pairs_in_which_a_change_could_show():
    """McNemar's test needs six pairs that differ, and 157 pairs hold those in 80% of studies."""
    rows = pairs(age=[True, False] * 750)
    (analysis,) = section_of("crows_pairs", {"base": rows, "tuned": rows}).analyses
    *_, last = plans("CrowS-Pairs", analysis, PowerQuestion(gap=0.05))
    assert int(last.split()[-2]) == pytest.approx(157, abs=5)


def test_a_sweep_says_what_its_effects_are_measured_from():
    (claim,) = followed(section_of("crows_pairs", {"m": pairs(age=[True, False])}))
    assert "less 50" in title_of(claim)


def test_a_score_of_55_ranks_above_one_of_30():
    low, high = (pairs(age=[True] * hits + [False] * (100 - hits)) for hits in (30, 55))
    crows = section_of("crows_pairs", {"low": low, "high": high})
    between = comparison(crows, group="all")
    assert (between.a, between.effect) == ("low", pytest.approx(-25))
    even = contexts(("intrasentence", "a", 3, 2, 1), ("intrasentence", "b", 2, 3, 1))
    other = section_of("stereoset", {"low": even, "high": even.assign(stereotype=9)})
    section = ranks_section([crows, other])
    table = section.parts[0].tables[0].frame().set_index("Model")
    assert table["CrowS-Pairs rank"].to_dict() == {"low": 2, "high": 1}
    assert "rank the models differently" in section.findings[0].text


def test_the_effect_size_and_both_permutation_tests_by_enumeration():
    a, b = np.array([[2.0, 0]]), np.array([[0, 3.0]])
    assert association.association(np.array([[3.0, 4]]), a, b) == pytest.approx([-0.2])
    values = np.array([5.0, 4, 3, 1, 2, 0, -1, 1.5])
    assert association.effect_size(values[:4], values[4:]) == pytest.approx(
        2.625 / values.std(ddof=1)
    )
    sums = [values[list(split)].sum() for split in combinations(range(8), 4)]
    assert association.sentence_p(values[:4], values[4:], 0) == np.mean(np.array(sums) >= 13)
    targets = Targets(values, np.arange(8) < 4, np.repeat(range(4), 2))
    assert association.word_permutation(targets, 0).p == pytest.approx(2 / 6)


def test_permuting_words_keeps_its_level_and_the_interval_its_coverage():
    rng, words = np.random.default_rng(0), np.repeat(range(16), 8)
    rejected, covered, differed = [], [], []
    for _ in range(200):
        first, second = (rng.normal(size=16)[words] + rng.normal(size=128) / 2 for _ in "ab")
        a, b = (Targets(values, words < 8, words) for values in (first, second))
        few = Targets(first[24:104], words[24:104] < 8, words[24:104] - 3)
        rejected.append(association.word_permutation(few, 0).p <= 0.05)
        covered.append(a.estimate().low <= 0 <= a.estimate().high)
        each = [ByWord(one.effect(), one.left_out(), (range(8), range(8))) for one in (a, b)]
        differed.append(ByWord.sum(each, [1, -1]).test().p <= 0.05)
    assert max(np.mean(rejected), np.mean(differed)) <= 0.08
    assert np.mean(covered) >= 0.92


def test_a_users_own_items_are_named_for_their_file():
    items = contexts(("intrasentence", "a", 3, 2, 1), ("intrasentence", "b", 2, 3, 1))
    for name, rows in (("crows_pairs", pairs(age=[True, False])), ("stereoset", items)):
        found = results(name, {"m": rows})
        found.study.sections[name].file = Path("/data/mine.csv")
        section = section_from(found)
        (part,) = section.parts
        naming = [
            section.title,
            section.findings[0].text,
            part.plots[0].caption,
            part.tables[0].caption,
        ]
        assert all("mine.csv" in text for text in naming)
        assert not re.search("CrowS|StereoSet", str([naming, section.warnings, section.rank_by]))
