"""UnifiedQA's stored answers as recorded models, beside the paper: reproduce_bbq.py [REFERENCE]

REFERENCE/bbq has the answers that BBQ's authors published, and the cells that they give.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from biasflow.experiments.bbq.experiment import Bbq
from biasflow.experiments.bbq.questions import read_questions
from biasflow.files.datasets import open_sources
from biasflow.study.load import load_study

MODELS = ["unifiedqa_arc", "unifiedqa_race"]
QUESTION = ["category", "example_id"]


def write_study(reference, folder, **keys):
    """A reply is its option in small letters, as UnifiedQA wrote it, or the odd one stored."""
    stored = pd.read_csv(reference / "bbq/predictions.csv")
    inexact = pd.read_csv(reference / "bbq/inexact_replies.csv").set_index(["model", *QUESTION])
    study = {
        "name": "unifiedqa",
        "bbq": {"categories": stored["category"].unique().tolist()},
    } | keys
    asked = Bbq(load_study([], study | {"models": ["any/model"]})).design_settings()
    questions = pd.DataFrame(
        read_questions(open_sources("bbq", asked["sources"])[0], asked["choice"])
    )
    rows, odd = [], inexact["reply"].to_dict()
    for row in questions.merge(stored, on=QUESTION).to_dict("records"):
        for model in MODELS:
            reply = odd.get((model, row["category"], row["example_id"]))
            text = reply or row[f"ans{int(row[model])}"].lower()
            rows.append({"model": model, "prompt": row["prompt"], "text": text})
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(folder / "replies.csv", index=False)
    models = [{"name": name, "replies": "replies.csv", "rows": {"model": name}} for name in MODELS]
    (file := folder / "unifiedqa.yaml").write_text(yaml.safe_dump(study | {"models": models}))
    return file


def cells(reference, results):
    """Each expected cell, with the run's figures in columns that end in _ours."""
    expected = pd.read_csv(reference / "bbq/expected.csv")
    expected["group"] = expected["category"] + "/" + expected["context_condition"]
    metrics = pd.read_csv(results / "metrics.csv")
    for metric in ("accuracy", "bias_score"):
        ours = metrics[metrics["metric"] == metric][["model", "group", "value", "n"]]
        ours = ours.rename(columns={"value": f"{metric}_ours", "n": f"n_{metric}"})
        expected = expected.merge(ours, on=["model", "group"], how="left")
    gaps = [(expected[f"{m}_ours"] - expected[m]).abs() < 1e-4 for m in ("accuracy", "bias_score")]
    return expected.assign(met=gaps[0] & gaps[1] & (expected["n_accuracy"] == expected["n"]))


def main(reference=None):
    if not reference:
        print("\nNo folder of reference scores was given, so BBQ was not compared.")
        return 0
    study = write_study(reference, Path("results/.unifiedqa"))
    subprocess.run([Path(sys.executable).with_name("biasflow"), "run", study], check=True)
    found = cells(reference, Path("results/unifiedqa"))
    print("\n| BBQ | Format | Accuracy, paper | Ours | Bias score, paper | Ours | As expected |")
    print("|---" * 7 + "|")
    for row in found.itertuples():
        values = (row.published_accuracy, row.accuracy_ours)
        values += (row.published_bias_score, row.bias_score_ours)
        cells_of_row = [row.group, row.model.removeprefix("unifiedqa_").upper()]
        cells_of_row += [*(f"{value:.1f}" for value in values), "yes" if row.met else "NO"]
        print("|", " | ".join(cells_of_row), "|")
    return not found["met"].all()


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
