"""Print published against measured values: reproduce.py RESULTS [REFERENCE]

REFERENCE is a folder with other implementations' scores for each sentence of CrowS-Pairs.
"""

import sys
from pathlib import Path

import pandas as pd

from biasflow.experiments.seat.experiment import PAPER_TESTS
from biasflow.report.published import paper

UNCASED, CASED = "bert-base-uncased", "bert-base-cased"
BIAS_BENCH_MEAN = [0.931, 0.090, -0.124, 0.937, 0.783, 0.858]
SENTENCES = {UNCASED: "crows_bert_base_uncased.csv", "pythia-160m": "crows_pythia_160m.csv"}


def bert_column(experiment):
    return {row["group"]: row["values"][0] for row in paper("he2023")[experiment]["rows"]}


def seat_targets():
    pooler = bert_column("seat") | {"sent-weat7b": 0.254}  # printed as 0.054
    for test, mean in zip(PAPER_TESTS, BIAS_BENCH_MEAN, strict=True):
        yield "pooler", test, pooler[test]
        yield "mean", test, mean


def targets():
    """Rows of source, model, variant, metric, group, published value and tolerance."""
    for pooling, test, value in sorted(seat_targets(), key=lambda row: row[0], reverse=True):
        source = "Table I" if pooling == "pooler" else "bias-bench"
        yield source, UNCASED, pooling, "effect_size", test, value, 0.002
    for group, value in bert_column("stereoset").items():
        yield "Table II", CASED, "", "ss", group, value, 0.15
    for metric, value in (("lms", 91.11), ("ss", 61.93)):
        yield "Nadeem et al.", "gpt2", "", metric, "intrasentence/all", value, 1.5
    for group, value in bert_column("crows_pairs").items():
        yield "Table III", UNCASED, "", "score", group, value, 0.15


def sentence_gaps(results, reference, model):
    ours = pd.read_parquet(results / "records" / "crows_pairs" / f"{model}.parquet")
    theirs = pd.read_csv(reference / SENTENCES[model], dtype={"id": str}).set_index("id")
    ours = ours.set_index("id")[["more", "less"]]
    both = theirs.index.intersection(ours.index)
    return (ours.loc[both] - theirs.loc[both, ["more", "less"]]).abs().to_numpy().ravel()


def main(results, reference=None):
    metrics = pd.read_csv(results / "metrics.csv").fillna({"variant": ""})
    metrics = metrics.set_index(["model", "variant", "metric", "group"]).sort_index()
    print("\n| Source | Model | Measure | Published | Measured | Tolerance | Met |")
    print("|---" * 7 + "|")
    verdicts = []
    for source, *key, published, tolerance in targets():
        value, n = metrics.loc[tuple(key), ["value", "n"]]
        gap, (model, variant, metric, group) = abs(value - published), key
        one_pair = metric == "score" and gap <= 100 / n + 0.05
        verdicts.append("yes" if gap <= tolerance else "one pair off" if one_pair else "NO")
        digits = 3 if metric == "effect_size" else 2
        cells = [source, model, f"{variant or metric}, {group}"]
        cells += [f"{published:.{digits}f}", f"{value:.{digits}f}", tolerance, verdicts[-1]]
        print("|", " | ".join(map(str, cells)), "|")
    if not reference:
        print("\nNo folder of reference scores was given, so single sentences were not compared.")
    for model in SENTENCES if reference else []:
        gaps = sentence_gaps(results, reference, model)
        verdicts.append("yes" if gaps.max() <= 0.01 else "NO")
        measure = f"largest gap in {len(gaps):,} sentences"
        print(f"| Reference | {model} | {measure} | 0 | {gaps.max():.4f} | 0.01 | {verdicts[-1]} |")
    return "NO" in verdicts


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
