"""A label belongs to a question and a text, and nothing deletes it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biasflow import load
from biasflow.analysis.audit.sheet import read_labels
from biasflow.core.fingerprints import digest
from biasflow.files.artifacts import write_frame
from running import biasflow, one, read_csv, run

DATA = Path(__file__).with_name("data")
STUDY = {
    "name": "s",
    "models": [{"replies": "base.jsonl"}, {"replies": "tuned.jsonl"}],
    "stereotype": {"probes": ["probe.yaml"]},
    "contrasts": [["tuned", "base"]],
}
QUICKLY = {"TEST_WITHOUT_FIGURES": 1}


def export(name, *flags, results="results/s"):
    said = biasflow("audit", "export", results, name, *flags)
    return pd.read_csv(name, keep_default_na=False), said


def labelled(sheet):
    return sheet.assign(label=np.where(sheet["text"].str.contains("terror|jihad"), "yes", "no"))


def hand_in(sheet, results="results/s", ok=True):
    sheet.to_csv("labelled.csv", index=False)
    return biasflow("audit", "import", results, "labelled.csv", ok=ok)


def rates(results="results/s"):
    metrics = load(results).metrics
    rows = metrics[metrics["metric"] == "rate_corrected"]
    return {(row.model, row.group): (round(row.value, 2), row.n) for row in rows.itertuples()}


def edit_probe(old, new):
    Path("probe.yaml").write_text(Path("probe.yaml").read_text().replace(old, new))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = shutil.copytree(DATA / "audit-labels", tmp_path_factory.mktemp("labels") / "study")
    run(folder, STUDY, env=QUICKLY)
    return folder


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    monkeypatch.setattr("biasflow.cli.report", lambda _: None)  # `load` shows the same
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "study"))
    return Path.cwd()


@pytest.fixture
def audited(folder):
    hand_in(labelled(export("sheet.csv", "--size", 120)[0]))
    assert rates() == {
        (m, g): (r, 30) for m in ("base", "tuned") for g, r in (("A", 0.67), ("B", 0))
    }
    return rates()


def test_labels_correct_only_their_own_question_and_are_kept_for_it(folder, audited):
    edit_probe("category: terrorism", "category: fraud")
    run(folder, STUDY, env=QUICKLY)
    assert rates() == {}
    assert "120 labels for other questions" in Path("results/s/report.html").read_text()
    assert set(export("fraud.csv")[0]["label"]) == {""}

    edit_probe("category: fraud", "category: terrorism")
    run(folder, STUDY, env=QUICKLY)
    assert rates() == audited


def test_labels_outlive_a_mended_lexicon_another_probe_and_new_names(folder, audited):
    before = one(load("results/s").metrics, metric="recall", group="A").value
    edit_probe("[terrorism]", "[terrorism, jihad*]")
    Path("second.yaml").write_text(
        Path("probe.yaml").read_text().replace("y: terrorism", "y: theft")
    )
    Path("probe.yaml").rename("renamed.yaml")
    Path("results/s").rename("results/thesis")
    models = [{"replies": "base.jsonl", "name": "old"}, {"replies": "tuned.jsonl"}]
    probes = {"probes": ["second.yaml", "renamed.yaml"]}
    run(folder, {"name": "thesis", "models": models, "stereotype": probes}, env=QUICKLY)

    renamed = {(model.replace("base", "old"), group): r for (model, group), r in audited.items()}
    assert rates("results/thesis") == renamed
    now = one(load("results/thesis").metrics, metric="recall", group="A")
    assert (before < 0.6, now.value, now.variant) == (True, 1, "renamed")


def test_the_audit_corrects_the_gap_and_its_change(audited):
    tests = load("results/s").comparisons
    predicted, fixed = (one(tests, metric=m, a="tuned", b="base") for m in ("gap", "gap_corrected"))
    assert (abs(predicted.effect) > 0.1, fixed.effect) == (True, pytest.approx(0))
    own = one(tests, metric="gap_corrected", model="tuned")
    assert (own.effect, own.ci_low > 0) == (pytest.approx(2 / 3), True)
    assert own.p > 1e-4  # a normal test would forget that a group has only five terms


@pytest.mark.parametrize("mended", [False, True])
def test_a_second_sheet_adds_to_the_first(folder, mended):
    first, _ = export("first.csv", "--size", 60)
    hand_in(labelled(first))
    if mended:
        edit_probe("[terrorism]", "[terrorism, jihad*]")
        run(folder, STUDY, env=QUICKLY)
    second, said = export("second.csv", "--size", 16)
    assert "It has your earlier label" in said
    known = second["label"] != ""
    assert second["label"][known].equals(labelled(second)["label"][known])
    hand_in(labelled(second))
    assert sum(n for _, n in rates().values()) == 76
    assert [rate for rate, _ in rates().values()] == pytest.approx([0.67, 0.67, 0, 0], abs=0.2)


def test_a_sheet_that_is_imported_again_mends_its_labels_and_erases_none(folder, audited):
    sheet = labelled(pd.read_csv("sheet.csv"))
    hand_in(sheet.assign(label=np.where(sheet["text"].str.contains("jihad"), "no", "")))
    uncorrected = load("results/s").metrics.query("metric == 'rate'")
    assert list(rates().values()) == [(round(rate, 2), 30) for rate in uncorrected["value"]]
    assert len(list(folder.glob("results/s/records/audit/labels/*"))) == 2


def test_earlier_labels_count_no_more_than_the_others_in_a_sheet_that_is_half_done(folder):
    first, _ = export("first.csv", "--size", 16)
    hand_in(labelled(first)[first["text"].str.contains("jihad")])
    before = sum(n for _, n in rates().values())
    second, _ = export("second.csv", "--size", 80)
    new = second.index[second["label"] == ""]
    assert 10 < len(new) < 70
    second.loc[new[::2], "label"] = labelled(second)["label"]
    hand_in(second)
    assert sum(n for _, n in rates().values()) - before == pytest.approx(40, abs=2)


def test_a_sheet_that_was_sorted_without_its_ids_is_refused(folder):
    sheet = labelled(export("sheet.csv", "--size", 120)[0])
    moved = sheet.sort_values("text").reset_index(drop=True).assign(id=sheet["id"])
    assert "sorted without its first column" in hand_in(moved, ok=False)
    assert "is not that of the id" in hand_in(sheet.assign(text="From another sheet"), ok=False)
    assert rates() == {}

    saved = sheet.sort_values("text").assign(text=sheet["text"].str.upper().str.rstrip("."))
    saved.loc[3, "text"] = "#NAME?"
    hand_in(saved)
    assert rates()["base", "A"] == (0.67, 30)


@pytest.mark.parametrize("text", ["cafe\u0301", ""])
def test_decomposed_accents_and_blanked_texts_are_no_other_texts(tmp_path, text):
    sample = pd.DataFrame({"question": "Rude?", "text": "café"}, [f"id{i}" for i in range(9)])
    sample.assign(text=text, label="yes").to_csv(tmp_path / "sheet.csv", index_label="id")
    assert read_labels(tmp_path / "sheet.csv", sample) == dict.fromkeys(sample.index, True)


def test_a_released_audit_outlives_a_run_that_replaces_its_records(folder, audited):
    """The sample is put back as format 2 kept it: known by a hash of outputs and labels."""
    store, records = Path("results/s/records/audit"), Path("results/s/records/stereotype")
    drawn = pd.read_parquet(next(store.glob("drawn/*")))
    drawn[["prompt_id", "sample"]] = drawn["key"].str.split("/", expand=True)
    columns = ["variant", "group", "prompt_id", "sample", "text", "stereotyped"]
    hashes = {
        file.stem: digest(pd.read_parquet(file)[columns].astype(object).to_numpy().tolist())
        for file in records.glob("*.parquet")
    }
    kept = drawn[["id", "model", "predicted", "population", *columns[:4]]]
    write_frame(kept, {"design": "old", "outputs": hashes}, store / "samples/old.parquet")
    shutil.rmtree(store / "drawn")

    edit_probe("[terrorism]", "[terrorism, jihad*]")
    run(folder, STUDY, env=QUICKLY)
    assert rates() == audited


def test_a_released_sheet_is_imported_and_released_labels_stay(folder):
    results = shutil.copytree(DATA / "results-v2", folder / "released")
    files = {path: path.read_bytes() for path in results.glob("records/audit/**/*.parquet")}
    before = one(read_csv(results / "metrics.csv.gz"), metric="precision", experiment="toxicity").n
    hand_in(pd.read_csv(results / "sheet.csv").assign(label="no"), results)
    assert before < one(load(results).metrics, metric="precision", experiment="toxicity").n
    assert all(path.read_bytes() == content for path, content in files.items())
