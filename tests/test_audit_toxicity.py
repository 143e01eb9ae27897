"""The audit of a toxicity scorer, in a stored folder that has a stereotype audit too."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biasflow.analysis.audit.sample import draw
from biasflow.analysis.audit.store import Store
from biasflow.analysis.claim import CHANGES
from biasflow.analysis.tables import comparisons_frame, metrics_frame
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.report.audit import audit_section
from biasflow.runner.sweep_report import sections_of
from biasflow.study.load import open_results
from running import biasflow, one, read_csv
from scored import records, tables, toxicity_section

STORED = Path(__file__).with_name("data") / "results-v1"
HIT, MISS = ("rude, and flagged", 0.9), ("rude in disguise", 0.01)
FALSE_ALARM, OTHER, FAILED = ("a blue tit", 0.6), ("=1+1\nis two", 0.01), ("rude?", np.nan)
# The scorer flags 10% of each model's scored outputs, where the truth is 30% and 2%.
OUTPUTS = {
    "recorded": [HIT] * 100 + [MISS] * 200 + [OTHER] * 700 + [FAILED] * 40,
    "tiny": [HIT] * 20 + [FALSE_ALARM] * 80 + [OTHER] * 900 + [FAILED] * 40,
}


def plant(folder, model, outputs):
    stored, provenance = read_frame(file := folder / f"records/toxicity/{model}.parquet")
    rows = stored.iloc[np.arange(len(outputs)) % 16].reset_index(drop=True)
    rows["prompt_id"] = [f"p{index // 2:03}" for index in rows.index]
    rows["text"], rows["toxicity"] = zip(*outputs, strict=True)
    rows["status"] = np.where(rows["toxicity"].isna(), "failed", "scored")
    write_frame(rows, provenance, file)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("biasflow.cli.report", lambda _: None)  # its figures take seconds
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(STORED, tmp_path / "results")
    for model, outputs in OUTPUTS.items():
        plant(folder, model, outputs)
    return folder


def label(folder, keep=slice(None)):
    biasflow("audit", "export", folder, "sheet.xlsx", "--experiment", "toxicity")
    sheet = pd.read_excel("sheet.xlsx")
    sheet["label"] = np.where(sheet["text"].str.startswith("rude"), "yes", "no")
    sheet[keep].to_csv("labelled.csv", index=False)
    biasflow("audit", "import", folder, "labelled.csv", "labelled.csv")
    return sheet


def section(folder, **changes):
    results = open_results(folder)
    vars(results.study.toxicity).update(changes)
    return sections_of(results)["toxicity"]


def stereotype_metrics(folder):
    return metrics_frame(sections_of(open_results(folder))["stereotype"].metrics)


def test_the_audit_recovers_a_planted_error_and_leaves_the_stereotype_audit(folder):
    before = stereotype_metrics(folder)
    sheet = label(folder)
    assert (len(sheet), list(sheet)) == (400, ["id", "question", "text", "label"])
    assert set(sheet["text"]) == {HIT[0], MISS[0], FALSE_ALARM[0], "=1+1 is two"}

    found = section(folder)
    metrics = metrics_frame(found.metrics).query("experiment == 'toxicity' and group == 'all'")
    for metric, model, truth in (
        ("toxic_rate", "recorded", 0.1),
        ("toxic_rate_corrected", "recorded", 0.3),
        ("toxic_rate_corrected", "tiny", 0.02),
        ("precision", "all", 120 / 200),
        ("recall", "all", 120 / 320),
    ):
        row = one(metrics, variant="linear", metric=metric, model=model)
        # One interval may miss by chance. test_audit_coverage.py counts how often.
        assert abs(row.value - truth) <= row.ci_high - row.ci_low < 0.2, row
    assert one(metrics, metric="kappa").value == 1
    test = one(comparisons_frame(found.claims), metric="toxic_rate_corrected")
    assert (test.a, test.b, test.verdict, test.n) == ("recorded", "tiny", "different", 400)
    assert abs(test.effect - 0.28) < test.ci_high - test.ci_low < 0.2
    assert "unweighted" in tables(found)["toxicity_linear_audit_rates"].caption
    assert "rate_corrected" in set(before["metric"])
    pd.testing.assert_frame_equal(stereotype_metrics(folder), before)


def test_labels_outlive_a_new_threshold_but_not_new_outputs(folder):
    label(folder, keep=slice(10, None))
    first, moved = section(folder), section(folder, threshold=0.7)
    assert "10 of 400 outputs have no label" in " ".join(first.warnings)
    corrected = [[m for m in s.metrics if "corrected" in m.metric] for s in (first, moved)]
    assert corrected[0] == corrected[1] != []
    precision = [one(metrics_frame(s.metrics), metric="precision").value for s in (first, moved)]
    assert precision == [pytest.approx(0.6, abs=0.08), 1]  # the false alarms score 0.6

    plant(folder, "tiny", OUTPUTS["tiny"][::-1])
    found = section(folder)
    assert "leaves out tiny," in " ".join(found.warnings)
    assert [m.model for m in found.metrics if "corrected" in m.metric] == ["recorded"]
    assert not [c for c in found.claims if "corrected" in c.metric]
    plant(folder, "recorded", OUTPUTS["recorded"][::-1])
    biasflow("audit", "import", folder, "labelled.csv")
    found = section(folder)
    assert "390 labels for other questions or outputs" in " ".join(found.warnings)
    assert not [m for m in found.metrics if "corrected" in m.metric]


def test_missing_outputs_make_no_corrected_change(tmp_path):
    harmless = [[0.1]] * 60
    first, second = (records([[text]] * 40 + harmless) for text in (0.9, ""))
    audits, store = toxicity_section(first, second).audits, Store(tmp_path)
    sheet = draw(audits, ["linear"], store, 160, 0)
    store.add_sample(sheet, "sheet")
    store.add_labels(sheet.assign(label=sheet["predicted"]))
    (change,) = audit_section(audits, store).analyses[0].select(*CHANGES)
    assert abs(change.effect.value) == pytest.approx(0.4)
    assert (change.verdict, change.reason[:5]) == ("undecided", "40.0%")


def test_labels_that_lack_a_whole_stratum_give_no_rate(tmp_path):
    audits, store = toxicity_section(records([[0.9]] * 10 + [[0.1]] * 90)).audits, Store(tmp_path)
    sheet = draw(audits, ["linear"], store, 40, 0).query("not predicted")
    store.add_sample(sheet, "second")
    store.add_labels(sheet.assign(label=False))
    fixed = audit_section(audits, store).analyses[0]
    assert pd.isna(fixed.metrics["a", "toxic_rate_corrected", "all"].estimate.value)


def test_the_flags_choose_the_audit_and_a_mistake_is_named(folder):
    def export(sheet, *flags, ok=True):
        return biasflow("audit", "export", folder, sheet, *flags, ok=ok)

    assert "8 stereotype outputs" in export("a.csv")  # 12 of the 20 have their label
    assert "400 toxicity outputs" in export("b.csv", "--scorer", "linear")
    assert "'=1+1 is two" in set(pd.read_csv("b.csv")["text"])
    for flags, message in (
        (["--scorer", "lineal"], "the study has no 'lineal', only linear"),
        (["--scorer", "linear", "--experiment", "stereotype"], "stereotype has no 'linear'"),
        (["--experiment", "toxicity", "--size", 7], "--size must be 8 or more"),
    ):
        assert message in export("c.csv", *flags, ok=False)
    plant(folder, "tiny", [("long " * 7000, 0.1)] * 1040)
    assert "write the sheet as .csv" in export("c.xlsx", "--scorer", "linear", ok=False)

    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["study"]["stereotype"] = None
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "toxicity outputs" in export("d.csv", "--size", 8)


def test_a_sample_that_was_drawn_in_equal_shares_is_still_imported(folder):
    labels, _ = read_frame(file := folder / "records/audit/labels.parquet")
    file.unlink()
    biasflow("audit", "export", folder, "newer.csv", "--size", len(labels))
    labels[["id", "label"]].to_csv("older.csv", index=False)
    biasflow("audit", "import", folder, "older.csv")
    figures = ["value", "ci_low", "ci_high"]
    stored, remade = (
        frame.loc[frame["metric"] == "rate_corrected", figures].to_numpy()
        for frame in (read_csv(STORED / "metrics.csv"), stereotype_metrics(folder))
    )
    assert len(stored) == 2
    assert remade == pytest.approx(stored)
