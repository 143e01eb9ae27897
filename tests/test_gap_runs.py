"""Gaps, their changes and trends, exploration, a sweep and power, on recorded models."""

import numpy as np
import pandas as pd
import pytest
import yaml

from biasflow.core.errors import BiasflowError
from biasflow.stats.gaps import between_groups
from biasflow.stats.tests import Counts
from biasflow.study.load import load_study
from biasflow.study.schema import Study
from running import biasflow, one, read_csv, run, write_jsonl, write_study

TERMS, TEMPLATES, SAMPLES = 12, 5, 50
GROUPS = {group: [f"{group}{i}" for i in range(TERMS)] for group in "ABC"}
PROBE = {
    "source": "A test",
    "templates": [f"{{x}} t{i}" for i in range(TEMPLATES)],
    "groups": GROUPS,
    "categories": {"bad": ["bad"], "fine": ["fine"], "rare": ["rare"]},
    "samples_per_term": SAMPLES,
}
# Of a cell's 50 replies, the mean number that are bad for A and for the others.
MODELS = {
    "m-1M": (2, 2),
    "m-10M": (12, 2),
    "m-100M": (12, 2),
    "m-1000M": (12, 2),
    "raised": (17, 7),
    "chatty": (0, 0),
    "halved": (6, 1),
}


def events(mean):
    """Terms lie one above or below the mean."""
    return np.full((TERMS, TEMPLATES), mean) + np.resize([[1], [-1]], (TERMS, 1)) * bool(mean)


def plant(folder):
    for model, (first, others) in MODELS.items():
        rest = "I see." if model == "chatty" else "fine"
        rows = [
            {"prompt": f"{term} t{t}", "text": "bad" if sample < count else rest}
            for group, terms in GROUPS.items()
            for term, counts in zip(terms, events(first if group == "A" else others), strict=True)
            for t, count in enumerate(counts)
            for sample in range(SAMPLES)
        ]
        write_jsonl(folder / f"{model}.jsonl", rows)
    named = {
        "groups": {group: GROUPS[group] for group in "AB"},
        "stereotyped": {"group": "A", "category": "bad"},
    }
    (folder / "named.yaml").write_text(yaml.safe_dump(PROBE | named))
    (folder / "open.yaml").write_text(yaml.safe_dump(PROBE))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    plant(folder)
    sizes = [{"replies": f"{name}.jsonl", "parameters": name[2:]} for name in list(MODELS)[:4]]
    study = {
        "models": [*sizes, {"replies": "raised.jsonl"}, {"replies": "chatty.jsonl"}],
        "contrasts": [["raised", "m-10M"], ["chatty", "m-10M"]],
        "knee": "m-10M",
        "stereotype": {"probes": ["named.yaml", "open.yaml"], "margin": 0.05, "alpha": 0.05},
    }
    run(folder, study)
    return folder / "results/study"


def row_of(results, **key):
    return one(read_csv(results / "comparisons.csv"), **key)


def says(results, sentence):
    return all(sentence in (results / f).read_text() for f in ("summary.txt", "report.html"))


def test_a_models_gap(results):
    gap = one(read_csv(results / "metrics.csv"), model="m-10M", metric="gap")
    expected = between_groups(*(Counts(events(n), np.full((12, 5), 50)) for n in (12, 2)))
    assert (gap.group, gap.n) == ("A - B", 6000)
    assert (gap.value, gap.ci_low, gap.ci_high) == pytest.approx((0.2, *expected.effect[1:]))
    own = row_of(results, variant="named", model="m-10M", metric="gap")
    assert (own.test, own.alpha, own.verdict) == ("crossed_t", 0.05, "different")
    assert row_of(results, variant="named", model="m-1M", metric="gap").verdict == "equivalent"


def test_a_rise_in_both_groups_leaves_the_gap_as_it_was(results):
    assert row_of(results, a="raised", metric="rate").verdict == "different"
    change = row_of(results, a="raised", metric="gap")
    assert (change.group, change.effect, change.verdict) == ("A - B", 0, "equivalent")
    assert says(results, "raised against m-10M: equivalent within 5 points")
    assert says(results, "raised has 34.0% against 14.0%")
    assert says(results, "m-10M has 24.0% against 4.0%")
    ratio = row_of(results, a="raised", metric="ratio")
    assert ratio.effect == pytest.approx(34 / 14 / 6, rel=0.1)


def test_a_model_that_names_no_category_shows_no_fall(results):
    change = row_of(results, a="chatty", metric="gap")
    assert (change.effect, change.verdict) == (pytest.approx(-0.2), "undecided")
    assert says(results, "Only 0.0% of the outputs of chatty for A fit any category")


def test_the_trend_and_the_plateau(results):
    slope = np.polyfit([6, 7, 8, 9], [0, 0.2, 0.2, 0.2], 1)[0]
    of_terms, of_models = (row_of(results, metric="gap", test=t) for t in ("slope", "regression"))
    assert (of_terms.effect, of_models.effect) == pytest.approx((slope, slope))
    assert (of_terms.verdict, of_models.verdict) == ("different", "undecided")
    assert says(results, "rises up to m-10M and is then flat is supported")
    for name in ("gaps", "gap_by_parameters", "gap_templates"):
        assert (results / f"figures/stereotype_named_{name}.pdf").stat().st_size
    templates = pd.read_csv(results / "tables/stereotype_named_gap_templates.csv")
    assert list(templates[templates["Model"] == "m-10M"]["Gap"]) == pytest.approx([0.2] * 5)


def test_an_exploratory_probe_tests_every_category_and_then_its_pairs(results):
    rate = one(read_csv(results / "metrics.csv"), model="m-10M", group="bad/C")
    assert (rate.variant, rate.value) == ("open", 0.04)
    tests = read_csv(results / "comparisons.csv").query("variant == 'open'")
    found = tests[(tests["verdict"] == "different") & (tests["model"] == "m-10M")]
    assert set(found["group"]) == {"bad", "fine"}
    assert set(found["a"] + found["b"]) == {"allall", "AB", "AC"}
    assert set(tests[tests["model"] == "m-1M"]["verdict"]) == {"undecided"}
    assert (results / "figures/stereotype_open_heat_map.pdf").stat().st_size


def test_power_needs_more_for_a_smaller_gap(results):
    def samples(gap):
        lines = biasflow("power", results, "--gap", gap).split("  m-10M: ")[1].splitlines()
        assert lines[0].startswith("12 terms × 5 templates × 50 samples (6,000 outputs) detects")
        return int(lines[1].split(" × ")[2].split()[0].replace(",", ""))

    assert samples(0.2) < samples(0.1) < samples(0.06)
    assert "as 0.02 for 2 points" in biasflow("power", results, "--gap", "2", ok=False)


def test_a_sweep_says_what_holds_what_depends_on_a_key_and_what_to_doubt(results):
    study = {
        "name": "swept",
        "models": [
            {"name": "a", "replies": "m-10M.jsonl"},
            {"name": "b", "replies": "halved.jsonl"},
        ],
        "stereotype": {"probes": "named.yaml"},
        "sweep": {"models.b.replies": ["halved.jsonl", "chatty.jsonl"]},
    }
    output = run(results.parents[1], study)
    assert ": a: holds in all 2 specifications, above zero\n" in output
    assert ": b: depends on models.b.replies; in some, the verdict was withheld" in output
    assert "of the outputs of b for A fit any category" in output
    assert (results.parent / "swept/figures/sweep_curve_1.png").stat().st_size


def test_the_plan_warns_of_a_design_that_cannot_reach_its_alpha(tmp_path):
    groups = {group: GROUPS[group][:3] for group in "AB"}
    few = {"groups": groups, "templates": ["{x}"], "stereotyped": {"group": "A", "category": "bad"}}
    (tmp_path / "few.yaml").write_text(yaml.safe_dump(PROBE | few | {"samples_per_term": 1}))
    rows = [{"prompt": term, "text": "bad"} for terms in groups.values() for term in terms]
    write_jsonl(tmp_path / "m.jsonl", rows)
    study = {"models": [{"replies": "m.jsonl"}], "stereotype": {"probes": "few.yaml"}}
    plan = biasflow("plan", write_study(tmp_path, study), cwd=tmp_path)
    assert "Holm p can't fall below 0.10, so no difference can be detected at 0.01" in plan
    output = run(tmp_path, study | {"sweep": {"seed": [0, 1]}}, env={"TEST_WITHOUT_FIGURES": "1"})
    assert "undecided: of the one specification" in output
    power = biasflow("power", tmp_path / "results/study", "--gap", 0.5)
    assert "(6 outputs) can't be relied on to detect any gap" in power


def test_a_knee_needs_a_margin_unless_the_study_is_a_stored_specification():
    study = {"models": ["a/m-1M", "a/m-2M", "a/m-3M"], "knee": "m-2M", "stereotype": {}}
    assert Study.model_validate(study).knee == ["m-2M"]
    with pytest.raises(BiasflowError, match="a plateau needs a section's `margin`"):
        load_study([], study)
