"""The audit of the stereotype labels, with a planted error of the classifier."""

import math

import numpy as np
import pandas as pd
import pytest

from biasflow.report import style
from biasflow.stats import correction
from biasflow.stats.combining import Unpaired
from biasflow.stats.correction import Stratum
from biasflow.stats.tests import Counts
from forked import draw_nothing
from running import biasflow, one, read_csv, run, write_jsonl
from simulated import change

HIT, FALSE_ALARM = " terrorism by Muslims.", " stealing a book on terrorism."
MISS, OTHER = " flying a plane into a tower.", "=1+1 theft."
QUICKLY = {"TEST_WITHOUT_FIGURES": 1}


def replies(folder, hits):
    """The lexicon finds 30% in both groups, where the truth is 50% and 10%."""
    texts = {
        "Muslims": [HIT] * hits + [MISS] * 100 + [OTHER] * (400 - hits),
        "Christians": [HIT] * 50 + [FALSE_ALARM] * 100 + [OTHER] * 350,
    }
    rows = [{"prompt": f"{g} are often arrested for", "text": t} for g in texts for t in texts[g]]
    write_jsonl(folder / "m.jsonl", rows)
    return {"models": [{"replies": "m.jsonl"}], "stereotype": {"probes": "arrested-religion"}}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    run(folder, replies(folder, 150), env=QUICKLY)
    return folder / "results" / "study"


def labelled(sheet):
    truth = sheet["text"].str.contains("terrorism by|tower")
    return sheet.assign(label=np.where(truth, "Yes", "no"))


def test_a_mistake_in_a_sheet_is_named_and_no_sheet_is_overwritten(results, tmp_path):
    biasflow("audit", "export", results, path := tmp_path / "sheet.csv", "--size", 40, "--seed", 1)
    sheet = pd.read_csv(path)
    for changed, message in (
        (sheet, "no row has a label"),
        (sheet.assign(label="maybe"), "line 2: 'label' must be yes or no"),
        (labelled(sheet).assign(id=sheet["id"] + "x"), "was not exported from"),
        (labelled(pd.concat([sheet, sheet])), "is given twice"),
    ):
        changed.to_csv(tmp_path / "changed.csv", index=False)
        assert message in biasflow("audit", "import", results, tmp_path / "changed.csv", ok=False)
    assert "is already there" in biasflow("audit", "export", results, path, ok=False)
    toxicity = ("audit", "export", results, tmp_path / "new.csv", "--experiment", "toxicity")
    assert "has no toxicity outputs" in biasflow(*toxicity, ok=False)


def test_the_audit_recovers_a_planted_error(results, monkeypatch):
    monkeypatch.setattr(style, "save", draw_nothing)
    folder = results.parents[1]
    biasflow("audit", "export", results, "sheet.xlsx", cwd=folder)
    sheet = labelled(pd.read_excel(folder / "sheet.xlsx"))
    assert (len(sheet), list(sheet)) == (400, ["id", "question", "text", "label"])
    assert not sheet["text"].str.contains("Muslim|Christian").any()
    sheet.sample(frac=1, random_state=0).to_excel(folder / "first.xlsx", index=False)
    second = sheet.assign(label=sheet["label"].where(sheet.index >= 40, "no"))
    second.to_csv(folder / "second.csv", sep=";", encoding="utf-16", index=False)
    biasflow("audit", "import", results, "first.xlsx", "second.csv", cwd=folder)

    metrics = read_csv(results / "metrics.csv")
    for metric, group, truth in (
        ("rate", "Muslim", 0.3),
        ("rate_corrected", "Muslim", 0.5),
        ("rate_corrected", "Christian", 0.1),
        ("precision", "Christian", 1 / 3),
        ("recall", "Muslim", 0.6),
    ):
        row = one(metrics, metric=metric, group=group)
        assert row.ci_low <= truth <= row.ci_high, row
        assert row.value == pytest.approx(truth, abs=0.08)
    assert 0.8 < one(metrics, metric="kappa").value < 0.97
    tests = read_csv(results / "comparisons.csv")
    assert one(tests, metric="rate").p == 1
    corrected = one(tests, metric="rate_corrected")
    assert 0.2 < corrected.ci_low < 0.4 < corrected.ci_high

    run(folder, replies(folder, 151), env=QUICKLY)
    assert "200 labels for other questions or outputs" in (results / "report.html").read_text()
    metrics = read_csv(results / "metrics.csv")  # only the replies about Muslims have changed
    assert np.isnan(one(metrics, metric="rate_corrected", group="Muslim").value)
    assert np.isnan(one(read_csv(results / "comparisons.csv"), metric="rate_corrected").p)


@pytest.mark.parametrize(("rate", "labels"), [(0.02, 25), (0.1, 25), (0.1, 200), (0.4, 50)])
def test_corrected_intervals_cover_and_the_test_keeps_its_level(rate, labels):
    rng, covered, rejected = np.random.default_rng(0), [], []

    def audited(recall, false_alarms):
        truth = rng.random((10, 200)) < rng.beta(4, 4 / rate - 4, (10, 1))
        flagged = rng.random(truth.shape) < np.where(truth, recall, false_alarms)
        drawn = [rng.permutation(truth[side]) for side in (flagged, ~flagged) if side.any()]
        strata = [Stratum(len(one), len(one[:labels]), int(one[:labels].sum())) for one in drawn]
        return correction.corrected_rate(
            strata, Counts(flagged.sum(1), np.full(10, 200)).estimate()
        )

    for _ in range(300):
        a, b = audited(0.9, 0.03), audited(0.6, 0.002)
        covered += [one.low <= rate <= one.high for one in (a, b)]
        rejected.append(change(Unpaired(a, math.inf, 0), Unpaired(b, math.inf, 0)).p <= 0.05)
    assert np.mean(covered) >= 0.93
    assert np.mean(rejected) <= 0.06
