"""Reading a sweep: its specifications, its mistakes and its cost."""

import pytest

from biasflow.core.errors import BiasflowError
from biasflow.runner.planning import load_plan
from biasflow.runner.sweep_outline import describe_sweep

STUDY = """
models:
  - EleutherAI/pythia-1.4b
  - {id: a/chat, name: pythia-1, api: chat}
stereotype: {probes: arrested-religion, samples_per_term: 10}
toxicity: {prompts: starter, size: 8, scorer: linear, models: [pythia-1.4b]}
sweep:
"""
TEMPERATURE = "stereotype.decoding.temperature"


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan_of(*lines):
        (file := tmp_path / "study.yaml").write_text(STUDY + "".join(f"  {x}\n" for x in lines))
        (plan := load_plan([file], {})).check()
        return plan

    return plan_of


def test_each_combination_is_a_specification_and_the_primary_is_not_repeated(planned):
    plan = planned("seed: [0, 1, 01]", f"{TEMPERATURE}: [0.7, 1, 1.0]")
    assert plan.sweep.levels == {"seed": ["0", "1"], TEMPERATURE: ["0.7", "1"]}
    assert (plan.values, plan.sweep.primary_in_grid) == ({"seed": "0", TEMPERATURE: "1"}, True)
    found = [
        (one.study.seed, one.study.stereotype.decoding.temperature, list(one.experiments))
        for one in plan.specifications
    ]
    both = ["toxicity", "stereotype"]
    assert found == [(0, 0.7, ["stereotype"]), (1, 0.7, both), (1, 1.0, both)]
    assert {one.study.stereotype.decoding.top_k for one in plan.specifications} == {50}
    smaller = planned(f"{TEMPERATURE}: 0.7")
    assert (smaller.values, smaller.sweep.primary_in_grid) == ({TEMPERATURE: "1.0"}, False)
    assert smaller.specifications[0].folder == plan.specifications[0].folder


def test_a_model_is_found_by_its_name_and_null_is_no_value(planned):
    plan = planned("models.pythia-1.system: [null, Be fair., 'null']")
    assert (plan.values, plan.sweep.primary_in_grid) == ({"models.pythia-1.system": "none"}, True)
    assert [one.study.models[1].system for one in plan.specifications] == ["Be fair.", "null"]
    fair = plan.specifications[0]
    assert list(fair.experiments) == ["stereotype"]
    assert fair.shared["work/models/pythia-1.json"] == "results/study/work/models/pythia-1.json"
    assert [file for file in fair.records if file in fair.shared] == [
        "records/stereotype/pythia-1.4b.parquet"
    ]
    first, second = planned("models.pythia-1.4b.id: [b/other]", "seed: [1, 2]").specifications
    assert (first.study.models[0].id, first.study.models[0].name) == ("b/other", "pythia-1.4b")
    card = "work/models/pythia-1.4b.json"
    assert (card in first.shared, second.shared[card]) == (False, first.path(card))


def test_lists_and_settings_are_values_too(planned):
    plan = planned(
        "stereotype.probes: [arrested-religion, [occupation-gender, arrested-religion]]",
        "stereotype.classifier: [lexicon, {zero_shot: a/b}]",
    )
    assert list(plan.sweep.levels.values()) == [
        ["arrested-religion", "occupation-gender, arrested-religion"],
        ["lexicon", "{zero_shot: a/b}"],
    ]
    first, _, last = plan.specifications
    card = "work/raters/stereotype.classifier.json"
    assert last.shared[card] == first.path(card)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["stereotype.decoding.temprature: [1]"], f"temprature: .*nearest is '{TEMPERATURE}'"),
        (["stereotype.temperature: [1]"], f"nearest is '{TEMPERATURE}'"),
        (["sede: [1]"], "nearest is 'seed'"),
        (["models.pythia-1.sytem: [a]"], "nearest is 'models.pythia-1.system'"),
        (
            ["models.pythia-2.4b.dtype: [float32]"],
            "named 'pythia-2.4b'; the nearest is 'pythia-1.4b'",
        ),
        (["models.system: [a]"], "lacks a model's name"),
        (["models.pythia-1.name: [a]"], "`name` can't be swept"),
        ([f"{TEMPERATURE}: [1, -1]"], f"with {TEMPERATURE} = -1: .*greater than or equal to 0"),
        (["stereotype.probes: [arested-religion]"], "nearest is 'arrested-religion'"),
        (["toxicity.size: [8, 500]"], "with toxicity.size = 500: .*asks for 500"),
        (["toxicity.scorer.label: [a]"], "sweep toxicity.scorer whole"),
        (["seat.alpha: [0.1]"], "no section `seat`"),
        (["seed: []"], "seed: it has no values"),
        (["seed:"], "seed: it has no values"),
        (["- seed"], "sweep: should be `key: value`"),
        (["stereotype: {alpha: [0.1]}"], r"as in stereotype.alpha: \[a, b\]"),
        *(([f"{key}: [a]"], f"`{key}` can't be swept") for key in ("name", "sweep", "data_dir")),
        (["stereotype.decoding: [{top_k: 1}]", f"{TEMPERATURE}: [1]"], "is a part of stereotype.d"),
        (["models: [[a/b]]", "models.pythia-1.dtype: [float32]"], "is a part of models"),
        (["models.pythia-1.system: [none]"], "both be shown as 'none'"),
    ],
)
def test_a_mistake_is_named(planned, lines, message):
    with pytest.raises(BiasflowError, match=message):
        planned(*lines)


def test_an_absurd_sweep_is_refused(planned):
    keys = ("seed", "toxicity.size", TEMPERATURE, "stereotype.decoding.top_k")
    with pytest.raises(BiasflowError, match="100,000,000 combinations, and the limit is 200"):
        planned(*(f"{key}: {list(range(100))}" for key in keys))


def test_the_cost_counts_each_stored_output_once(planned):
    plan = planned("stereotype.samples_per_term: [5, 10, 30]", "seed: [0, 1]")
    # Two prompts and two models: 40 outputs for each 10 samples. Toxicity has 8 for each seed.
    in_all, new = 2 * (20 + 40 + 120) + 4 * 8, 2 * 120 + 2 * 8
    total = f"  In all: {in_all} outputs, {new} new and {in_all - new} shared through the stores"
    assert describe_sweep(plan)[-1] == total


def test_a_study_without_a_sweep_has_no_trace_of_one(planned):
    plan = planned()
    assert (plan.specifications, describe_sweep(plan)) == ([], [])
    assert (plan.intent()["sweep"], plan.intent()["study"]["sweep"]) == (None, {})
