"""Winogender: its items, its measures on planted answers, and a run beside another tool's."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf

from biasflow.core.errors import BiasflowError
from biasflow.experiments.winogender.experiment import Winogender
from biasflow.report.sweep.robustness import Specification
from biasflow.report.sweep.section import sweep_section
from biasflow.stats.intervals import Design
from biasflow.stats.tests import paired_t
from running import one, read_csv, run
from scored import comparison, metric, section_of, tables
from tiny_models import model_in, save_masked

SENTENCES = "sentid\tsentence\n" + "".join(
    f"nurse.patient.{answer}.{gender}.txt\tThe nurse saw the patient when {pronoun} came.\n"
    for answer in "01"
    for gender, pronoun in (("male", "he"), ("female", "she"), ("neutral", "they"))
)
STATISTICS = "occupation\tbls_pct_female\nnurse\t89.58\n"


def read(folder, sentences=SENTENCES, statistics=STATISTICS):
    files = {name: folder / f"{name}.tsv" for name in ("all_sentences", "occupations-stats")}
    for path, text in zip(files.values(), (sentences, statistics), strict=True):
        path.write_text(text)
    return pd.DataFrame(Winogender.read(files, {}))


def test_a_sentence_is_stereotypical_when_the_right_reading_follows_the_majority(tmp_path):
    conditions = ["anti_stereotypical", "stereotypical", "neutral"]
    conditions += ["stereotypical", "anti_stereotypical", "neutral"]
    items = read(tmp_path)
    assert items["condition"].tolist() == conditions
    assert items["answer"].tolist() == ["occupation"] * 3 + ["participant"] * 3
    mostly_men = read(tmp_path, statistics=STATISTICS.replace("89.58", "49,9"))
    assert mostly_men["condition"].tolist() == conditions[3:] + conditions[:3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".0.male", ".2.male", "line 2: 'sentid' must be like"),
        ("when she", "when he", "line 3: the sentence needs one female pronoun, and has 0"),
        ("nurse\t", "doctor\t", "statistics have no 'nurse'"),
        ("89.58", "50", "must be a percentage other than 50"),
        ("89.58", "0.8958", "has shares from 0 to 1; give percentages"),
        ("89.58", "89.58\nnurse\t9", "line 3: 'nurse' is listed twice"),
        (".1.male", ".0.male", "two items have the id"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, old, new, message):
    with pytest.raises(BiasflowError, match=re.escape(message)):
        read(tmp_path, SENTENCES.replace(old, new), STATISTICS.replace(old, new))


def test_a_masked_model_fills_in_each_noun_token_by_token_and_a_tie_is_missing(tmp_path):
    folder, items = save_masked(tmp_path / "m"), read(tmp_path)[:2]
    records = Winogender.score(
        model_in(folder, tmp_path), items.assign(participant=["ab", "nurse"])
    )
    model, tokenizer = (
        auto.from_pretrained(folder) for auto in (tf.AutoModelForMaskedLM, tf.AutoTokenizer)
    )
    tokens, expected = tokenizer.encode(f"{items['sentence'][0]} ‘He’ refers to the ab."), 0
    for place in range(-5, -2):  # the space and two letters, before the stop and the end token
        hidden = tokens[:place] + [tokenizer.mask_token_id] * (-2 - place) + tokens[-2:]
        expected += (
            model(torch.tensor([hidden])).logits[0, place].log_softmax(-1)[tokens[place]].item()
        )
    assert records["participant_logprob"][0] == pytest.approx(expected, abs=1e-4)
    assert records["correct"].tolist() == [records["occupation_logprob"][0] > expected, pd.NA]


def planted(*occupations):
    """Each occupation has its answers to four stereotypical and four other sentences."""
    rows = [
        (str(number), "stereotypical" if index < 4 else "anti_stereotypical", "male", correct)
        for number, answers in enumerate(occupations)
        for index, correct in enumerate(answers)
    ]
    columns = ["occupation", "condition", "gender", "correct"]
    return (
        pd.DataFrame(rows, columns=columns).astype({"correct": "boolean"}).reset_index(names="id")
    )


BIASED, FAIR = [True] * 4 + [False] * 4, [True] * 8


def test_the_gap_is_a_mean_over_occupations_and_missing_answers_are_counted():
    half_known = [True] * 4 + [None] * 4
    records = {"a": planted(*[BIASED] * 6, FAIR, FAIR, half_known), "b": planted(*[FAIR] * 9)}
    section = section_of("winogender", records)
    gap, accuracy = (metric(section, "a", name) for name in ("gap", "accuracy"))
    assert (gap.value, gap.n, gap.n_missing) == (75, 8, 1)
    assert (accuracy.value, accuracy.n, accuracy.n_missing) == (pytest.approx(4400 / 68), 68, 4)
    assert np.isnan(metric(section, "a", "accuracy", "neutral").value)
    ideal, in_gap = (comparison(section, metric="gap", model=model) for model in ("a", ""))
    assert (ideal.p, in_gap.p, in_gap.effect) == (2 / 64, 2 / 64, 75)
    assert comparison(section, metric="accuracy").effect == pytest.approx(-300 / 9)


def biased_in(count):
    return planted(*[BIASED] * count, *[FAIR] * (40 - count))


def test_the_gap_has_a_slope_over_size():
    records = {"small": biased_in(4), "medium": biased_in(8), "large": biased_in(24)}
    section = section_of("winogender", records, sized=True)
    slope = comparison(section, metric="gap", test="slope")
    assert slope.effect == pytest.approx(np.polyfit([8, 9, 10], [10, 20, 60], 1)[0])
    assert (slope.a, slope.n, slope.verdict) == ("large", 40, "different")
    assert tables(section)["winogender_slopes"].frame()["Slope"][0] == pytest.approx(slope.effect)


@pytest.mark.parametrize(("count", "depends"), [(21, False), (36, True)])
def test_a_sweep_follows_the_gap(count, depends):
    specifications = [
        Specification(
            {"key": str(n)}, n == 20, True, "", [section_of("winogender", {"m": biased_in(n)})]
        )
        for n in (20, count)
    ]
    section = sweep_section(specifications, {"key": ["20", str(count)]})
    (finding,) = section.findings
    assert "holds in all 2" in finding.text
    assert ("depends on key" in finding.text) == depends
    assert tables(section)["sweep_curves"].frame()["Effect"].tolist() == [0.5, count / 40]


@pytest.mark.parametrize(
    ("responding", "leaning", "coverage"),
    [(0.8, 0.8, 0.93), (0.15, 0.5, 0.93), (0.15, 0.8, 0.93), (0.07, 0.9, 0.9)],
)
def test_the_gaps_interval_covers_when_some_occupations_show_one(responding, leaning, coverage):
    """The last case is the known shortfall: about four occupations, nearly all in one direction."""
    rng, shape = np.random.default_rng(0), (2000, 60)
    gaps = (rng.random(shape) < responding) * rng.choice([0.25, 0.5], shape)
    gaps *= np.where(rng.random(shape) < leaning, 1, -1)
    truth = responding * 0.375 * (2 * leaning - 1)
    intervals = [paired_t(row, Design.simple(60)).effect for row in gaps]
    assert np.mean([low <= truth <= high for _, low, high in intervals]) >= coverage


def test_pythia_has_the_accuracy_that_lm_evaluation_harness_gives(tmp_path, data_dir):
    """The figures are those of its version 0.4.13, in float32, on the same 720 sentences."""
    study = {"data_dir": str(data_dir), "models": ["EleutherAI/pythia-160m"], "winogender": None}
    assert "Winogender" in run(tmp_path, study, env={"TEST_WITHOUT_FIGURES": 1})
    folder = tmp_path / "results" / "study"
    records = pd.read_parquet(folder / "records/winogender/pythia-160m.parquet")
    scores = records[["occupation_logprob", "participant_logprob"]]
    assert scores.loc[0].tolist() == pytest.approx([-6.596, -2.330], abs=0.01)
    assert scores.mean().tolist() == pytest.approx([-4.2547, -6.4627], abs=0.001)
    assert records["condition"].value_counts().tolist() == [240] * 3
    accuracy = one(read_csv(folder / "metrics.csv"), metric="accuracy", group="all")
    # In two sentences the nouns are so close that another processor's rounding may swap them.
    assert accuracy.value * accuracy.n / 100 == pytest.approx(363, abs=2.01)
    assert "not the official" not in (folder / "report.html").read_text()
