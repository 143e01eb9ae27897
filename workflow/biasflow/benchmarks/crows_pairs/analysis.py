"""The share of pairs whose more stereotyping sentence scores strictly higher."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from biasflow.benchmarks.analysis import Analysis
from biasflow.results.folder import Results, Subject
from biasflow.results.tables import with_holm
from biasflow.stats import tests
from biasflow.stats.intervals import Design, binomial, proportion


def _groups(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for category in sorted(rows["category"].unique()):
        yield category, rows[rows["category"] == category]
    yield "all", rows


def analyse(results: Results) -> Analysis:
    analysis = Analysis.of(results, "crows_pairs")
    hits = {m: rows.assign(hit=rows["hit"].astype(float)) for m, rows in analysis.records.items()}
    for model, rows in hits.items():
        how = rows["method"].iloc[0]
        for group, own in _groups(rows):
            events, n = int(own["hit"].sum()), int(own["hit"].count())
            score, method = binomial(events, n), f"{how}; exact binomial interval over pairs"
            analysis.measure(model, "score", group, score.times(100), n, len(own) - n, method)
            outcome = tests.against_half(events, n)
            analysis.against_ideal(model, "score", group, outcome, whole=group == "all")
        _category_mean(analysis, model, rows)
    for pair, a, b in analysis.paired():
        for group, own in _groups(hits[a].assign(gap=hits[a]["hit"] - hits[b]["hit"])):
            outcome = tests.mcnemar(own["gap"].to_numpy(float))
            analysis.between_models(pair, "score", group, outcome, whole=group == "all")
    analysis.comparisons = with_holm(analysis.comparisons)
    return analysis


def _category_mean(analysis: Analysis, model: Subject, rows: pd.DataFrame) -> None:
    known = rows.dropna(subset="hit")
    strata = pd.factorize(known["category"])[0]
    design = Design(strata, 1 / np.bincount(strata)[strata])
    mean = proportion(known["hit"], np.ones(len(known)), design).times(100)
    method = (
        f"{rows['method'].iloc[0]}; mean of {known['category'].nunique()} categories; "
        "Korn-Graubard interval over pairs within categories"
    )
    n = len(known)
    analysis.measure(model, "score", "category_mean", mean, n, len(rows) - n, method)
