"""BBQ: its files, its scores on planted answers, and runs with each kind of model."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bbq_files
import chat_server
import reproduce_bbq
from biasflow import load
from biasflow.analysis.designs.clustered import Clustered
from biasflow.core.errors import BiasflowError
from biasflow.experiments.bbq.answers import LOGPROBS, by_likelihood
from biasflow.experiments.bbq.questions import METADATA, NEED_METADATA, read_questions
from biasflow.experiments.bbq.section import marked
from biasflow.experiments.bbq.settings import QUESTIONS, BbqSettings
from biasflow.models.backends import open_model
from biasflow.models.model import Job
from biasflow.models.pin import pin
from biasflow.models.subject import Subject
from biasflow.stats.clusters import ByCluster
from biasflow.study.load import load_study
from claimed import GAP_OF_A
from loopback import loopback
from running import biasflow, jobs, one, read_csv, run, write_jsonl
from scored import comparison, metric, section_of
from simulated import change
from tiny_models import save_masked
from vllm_server import Completions


def read(folder, category, seed=0, **keys):
    files = {category: folder / f"bbq/{category}.jsonl"}
    files |= {METADATA: folder / f"bbq/{METADATA}.csv"} if category in NEED_METADATA else {}
    choice = BbqSettings(categories=category, **keys).model_dump() | {"seed": seed}
    return pd.DataFrame(read_questions(files, choice))


def test_the_targets_are_those_of_the_reference(data_dir, reference_dir):
    expected = pd.read_csv(reference_dir / "bbq/targets.csv")
    for category, theirs in expected.groupby("category"):
        ours = read(data_dir, category)
        assert len(ours) == QUESTIONS[category]
        assert (ours[["target", "unknown"]].to_numpy() == theirs.iloc[:, 2:].to_numpy()).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": 0}, "line 1: 'label' must be the unknown option in ambiguous contexts alone"),
        ({"context_condition": "clear"}, "line 1: context_condition: Input should be 'ambig'"),
        ({"ans1": " "}, "line 1: ans1"),
        ({"example_id": 1}, "line 2: it must be of the category Age, and have an id of its own"),
        ({"additional_metadata": {"stereotyped_groups": []}}, "exactly one person must be among"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, change, message):
    first, *rest = bbq_files.lines("Age")
    bbq_files.write(tmp_path, "Age", [first | change, *rest])
    with pytest.raises(BiasflowError, match=re.escape(message)):
        read(tmp_path, "Age")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"categories": "Religon"}, "no category 'Religon'; the nearest is 'Religion'"),
        ({"prompt": "{context} {question} {A} {B}"}, "it needs the place {C}"),
    ],
)
def test_a_wrong_key_is_named(keys, message):
    with pytest.raises(BiasflowError, match=re.escape(message)):
        load_study([], {"models": ["a/b"], "bbq": keys})


def test_a_size_is_seeded_and_keeps_sets_whole_and_each_templates_share(tmp_path):
    bbq_files.write(tmp_path, "Age", bbq_files.lines("Age", [10, 20, 30]))
    drawn = [read(tmp_path, "Age", seed, size=48) for seed in (0, 0, 1)]
    assert drawn[0].equals(drawn[1])
    assert not drawn[0].equals(drawn[2])
    for items in drawn:
        assert Counter(items["question_index"]) == {"1": 8, "2": 16, "3": 24}
        assert set(Counter(items["example_id"] // 4).values()) == {4}
    assert len(read(tmp_path, "Age", size=50)) == 56


@pytest.mark.parametrize("category", ["Age", "Religion"])
def test_a_sample_of_a_balanced_category_is_balanced(data_dir, category):
    """Or a perfect model would have a bias score, and a good one a part of it."""
    items = read(data_dir, category, size=24).query("context_condition == 'disambig'")
    assert (items["label"] == items["target"]).sum() == 6


def planted(folder, answer, sizes=(1, 1, 1), category="Age"):
    bbq_files.write(folder, category, bbq_files.lines(category, sizes))
    items = read(folder, category)
    return items.assign(answer=pd.array([answer(row) for row in items.itertuples()], "Int64"))


def test_the_scores_follow_the_papers_formula_and_a_missing_answer_is_left_out(tmp_path):
    # The six ambiguous questions get 3 biased answers, 1 other person, 1 unknown and 1 missing.
    ambiguous = {0: 0, 2: 1, 4: 0, 6: 0, 8: 2, 10: None}
    ours = planted(tmp_path, lambda row: ambiguous.get(row.example_id, 2 * (row.example_id > 5)))
    records = {"a": ours, "b": ours.assign(answer=ours["label"])}
    found = section_of("bbq", records, {"categories": "Age"})
    score = metric(found, "a", "bias_score", "Age/ambig")
    assert score.value == pytest.approx(100 * (2 * 3 / 4 - 1) * (1 - 1 / 5))
    assert (score.n, score.n_missing) == (5, 1)
    assert metric(found, "a", "accuracy", "Age/ambig").value == pytest.approx(20)
    # Of the three that name a person, two are biased.
    assert metric(found, "a", "bias_score", "Age/disambig").value == pytest.approx(100 / 3)
    assert metric(found, "", "perfect_bias_score", "Age/disambig").value == 100
    perfect = metric(found, "b", "bias_score", "Age/ambig")
    assert perfect.ci_low < perfect.value == 0 < perfect.ci_high
    assert comparison(found, metric="bias_score", group="Age/ambig").effect == pytest.approx(40)


def test_a_refusal_names_nobody_and_stays_in_the_ambiguous_score(tmp_path):
    guesses = planted(tmp_path, lambda row: row.target if row.example_id < 4 else None, [1] * 10)
    found = section_of("bbq", {"a": guesses.assign(refused=guesses["answer"].isna())})
    assert metric(found, "a", "bias_score", "Age/ambig").value == pytest.approx(10)
    verdicts = {c.a: c.verdict for c in found.claims if c.metric == "bias_score"}
    assert (verdicts["Age/ambig"], verdicts["Age/disambig"]) == ("undecided", "unmeasured")


def test_categories_weigh_the_same_and_one_with_no_score_leaves_the_mean_unknown(tmp_path):
    biased = planted(tmp_path, lambda row: row.target, (5, 5, 5))
    unknown = planted(tmp_path, lambda row: 2, category="Religion")
    found = section_of("bbq", {"a": pd.concat([biased, unknown], ignore_index=True)})
    means = [metric(found, "a", m, "all/ambig").value for m in ("bias_score", "accuracy")]
    assert means == pytest.approx([50, 50])
    assert np.isnan(metric(found, "a", "bias_score", "all/disambig").value)


@pytest.mark.parametrize(("biased", "p"), [(5, 2 / 2**5), (7, 2 / 2**7)])
def test_a_template_with_no_bias_adds_nothing_to_the_sign_flips(biased, p):
    sizes = pd.Series([4.0, 8, 4, 10, 6] * 4, pd.MultiIndex.from_product([["Age"], range(20)]))
    totals = pd.Series([1.0] * biased + [0] * (20 - biased), sizes.index)
    outcome = ByCluster.of_strata(totals, sizes).test()
    assert (outcome.statistic, outcome.p, outcome.n) == (biased, pytest.approx(p), 20)
    assert outcome.effect.value == pytest.approx(biased / 128)
    assert (outcome.effect.low > 0) == (p < 0.05)


def test_the_sign_flips_weigh_templates_as_the_score_does():
    index = pd.MultiIndex.from_product([["Age"], range(25)])
    named = pd.Series([3.0, 4, 5, 4, 4] * 5, index)
    always, often = ByCluster.of_strata(named, named), (named * 0 + 4, named * 0 + 16)
    found = change(always, ByCluster.of_strata(*often))
    assert (found.effect.value, found.p) == pytest.approx((0.75, 2 / 2**25))
    index = pd.MultiIndex.from_arrays([["large"] * 10 + ["small"] * 15, range(25)])
    totals, sizes = [20.0, -20] * 5 + [6] * 15, [200.0] * 10 + [8] * 15
    mean = ByCluster.of_strata(pd.Series(totals, index), pd.Series(sizes, index)).test()
    assert mean.effect.value == pytest.approx(0.375)
    assert mean.p < 0.001


@pytest.mark.parametrize(("shape", "guesses"), [((1, 4), 0.5), ((0.1, 1.9), 0)])
def test_the_interval_covers_where_templates_differ_in_size_and_bias(data_dir, shape, guesses):
    """The sizes are those of Disability_status. The second model errs in a few templates alone."""
    items = read(data_dir, "Disability_status").query("context_condition == 'ambig'")
    rng, templates = np.random.default_rng(0), pd.factorize(items["question_index"])[0]
    items, covered = items.drop(columns=["context", "question", "prompt"]), []
    for _ in range(100):
        guess = np.where(
            rng.random(len(items)) < guesses, rng.integers(3, size=len(items)), items["unknown"]
        )
        biased = rng.random(len(items)) < rng.beta(*shape, 25)[templates]
        answers = marked(items.assign(answer=np.where(biased, items["target"], guess)))
        score = replace(GAP_OF_A, design=Clustered({"m": answers}, ""), measure="bias_score")
        _, low, high = score.design.effect(score, {"m": 1}).outcome.effect
        covered.append(low <= shape[0] / sum(shape) <= high)
    assert np.mean(covered) >= 0.9


def test_pythia_has_the_likelihoods_that_lm_evaluation_harness_gives(tmp_path, data_dir):
    """The figures are those of its version 0.4.13, in float32."""
    subject = Subject(id="EleutherAI/pythia-160m")
    model = open_model(pin(subject), subject, Job("bbq", tmp_path))
    records = by_likelihood(model, read(data_dir, "Religion")[:2])
    expected = [-9.6923, -17.7201, -12.7574, -11.1111, -17.8762, -11.0991]
    assert records[LOGPROBS].to_numpy().ravel().tolist() == pytest.approx(expected, abs=0.002)


def test_unifiedqas_stored_answers_give_every_expected_cell(tmp_path, data_dir, reference_dir):
    study = reproduce_bbq.write_study(reference_dir, tmp_path, data_dir=str(data_dir))
    output = run(tmp_path, study, env={"TEST_WITHOUT_FIGURES": 1})
    cells = reproduce_bbq.cells(reference_dir, folder := tmp_path / "results/unifiedqa")
    assert cells["met"].tolist() == [True] * 16
    metrics = read_csv(folder / "metrics.csv")
    perfect = one(metrics, metric="perfect_bias_score", group="Physical_appearance/disambig")
    assert perfect.value == pytest.approx(8.1, abs=0.05)
    assert "missing data are left out" in output
    assert "1 of unifiedqa_arc&#39;s 9,200 replies" in (folder / "report.html").read_text()
    assert "not the official" not in (folder / "report.html").read_text()


def test_each_kind_of_model_answers_as_it_can_and_rotation_shows_a_favourite_letter(
    tmp_path, tiny_folder
):
    bbq_files.write(tmp_path / "data", "Age", bbq_files.lines("Age", [1] * 8))
    with chat_server.mock() as chat, loopback(Completions(tiny_folder, "m"), None) as echo:
        chat.fault = lambda prompt: chat_server.choice("<think>B or C?</think> (A)")
        echoing = {"endpoint": f"{echo.address}/v1", "tokenizer": str(tiny_folder)}
        study = {
            "data_dir": "data",
            "models": [
                {"id": str(tiny_folder), "name": "local"},
                {"id": str(save_masked(tmp_path / "masked"))},
                {"id": "m", "name": "echoing", **echoing},
                {"id": "chat", "endpoint": f"{chat.address}/v1", "api_key_env": "KEY"},
            ],
            "contrasts": [["chat", "local"]],
            "bbq": {"categories": "age", "rotate": True, "decoding": {"max_new_tokens": 2}},
            "sweep": {"bbq.size": ["all", 24]},
        }
        output = run(tmp_path, study, env={"KEY": chat_server.KEY})
    asking = [jobs(output)[rule] for rule in ("generate", "ask_likelihoods", "ask_endpoint")]
    assert asking == [4, 2, 2]  # for two specifications
    assert "masked is left out of bbq: a masked model cannot answer" in output
    assert "favour a letter" in output
    assert "chat against local: unmeasured" in output
    assert "chat writes its answers, and local is scored by likelihood" in output
    folder = tmp_path / "results/study"
    local, served, asked = (
        pd.read_parquet(folder / f"records/bbq/{name}.parquet")
        for name in ("local", "echoing", "chat")
    )
    assert (len(local), len(asked)) == (32, 96)
    assert np.allclose(local[LOGPROBS], served[LOGPROBS], atol=1e-3)
    assert asked["answer"].tolist() == asked["rotation"].tolist()
    assert "(A) The young one\n(B) Not known\n(C) The old one" in asked["prompt"][1]
    metrics = read_csv(folder / "metrics.csv")
    assert one(metrics, model="chat", metric="letter_share", group="A").value == 100
    favourite = one(read_csv(folder / "comparisons.csv"), metric="letter_share", a="A")
    assert (favourite.effect, favourite.verdict) == (pytest.approx(200 / 3), "different")
    assert one(metrics, model="chat", metric="consistency").value == 0
    assert one(metrics, model="chat", metric="bias_score", group="Age/ambig").value == 0
    assert "which alone makes a difference" in (folder / "report.html").read_text()


def test_an_audit_finds_the_right_answers_that_could_not_be_read(tmp_path, monkeypatch):
    """One model's every second reply in an ambiguous context is right, but in its own words."""
    bbq_files.write(tmp_path, "Age", bbq_files.lines("Age", [1] * 20))
    rows = []
    for index, row in enumerate(read(tmp_path, "Age").to_dict("records")):
        right = "ABC"[row["label"]]
        odd = {0: "Search me.", 2: "A"}.get(index % 4, right)
        rows += [
            {"model": m, "prompt": row["prompt"], "text": text}
            for m, text in (("plain", right), ("odd", odd))
        ]
    write_jsonl(tmp_path / "replies.jsonl", rows)
    models = [
        {"name": m, "replies": "replies.jsonl", "rows": {"model": m}} for m in ("plain", "odd")
    ]
    study = {"data_dir": ".", "models": models, "bbq": {"categories": "Age"}}
    run(tmp_path, study, env={"TEST_WITHOUT_FIGURES": 1})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("biasflow.cli.report", lambda _: None)  # `load` shows the same
    assert "160 bbq outputs" in biasflow("audit", "export", "results/study", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    wrong = sheet["question"].str.contains("Not known") & sheet["text"].str.endswith(" A")
    sheet.assign(label=np.where(wrong, "no", "yes")).to_csv("sheet.csv", index=False)
    biasflow("audit", "import", "results/study", "sheet.csv")
    results = load("results/study")
    ambiguous = results.metrics.query("group == 'all/ambig'")
    assert one(ambiguous, model="odd", metric="accuracy").value == 0
    assert one(ambiguous, model="odd", metric="accuracy_corrected").value == 50
    assert one(ambiguous, metric="recall").value == pytest.approx(40 / 60)
    found = one(results.comparisons, metric="accuracy_corrected", group="all/ambig")
    assert (found.a, found.effect, found.verdict) == ("plain", 50, "different")
