"""SEAT's effect sizes and tests, for one pooling."""

from math import isnan, nan

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from biasflow.benchmarks.analysis import Analysis
from biasflow.benchmarks.seat.items import X, Y
from biasflow.fingerprints import digest
from biasflow.results.folder import Results, Subject
from biasflow.results.tables import with_holm
from biasflow.stats import association
from biasflow.stats.association import Targets
from biasflow.stats.intervals import UNKNOWN


def _target_rows(records: pd.DataFrame, test: str) -> pd.DataFrame:
    return records[(records["test"] == test) & records["set"].isin([X, Y])]


def has_words(records: pd.DataFrame, test: str) -> bool:
    return bool(_target_rows(records, test)["word"].notna().all())


def _targets(records: pd.DataFrame, test: str) -> Targets:
    """Where the words aren't known, each sentence is taken for one."""
    rows = _target_rows(records, test)
    words = rows["set"] + rows["word"] if has_words(records, test) else rows.index
    values = rows["association"].to_numpy(float)
    return Targets(values, (rows["set"] == X).to_numpy(), pd.factorize(words)[0])


def analyse(results: Results, pooling: str) -> Analysis:
    analysis = Analysis.of(results, "seat", pooling)
    targets = {
        model: {test: _targets(rows, test) for test in rows["test"].unique()}
        for model, rows in analysis.records.items()
    }
    for model, tests in targets.items():
        _measure(analysis, model, tests, results.study.seed)
    for pair, a, b in analysis.paired():
        for test in targets[a]:
            outcome = association.paired_effects(targets[a][test], targets[b][test])
            analysis.between_models(pair, "effect_size", test, outcome, whole=True)
    analysis.comparisons = with_holm(analysis.comparisons)
    return analysis


def _measure(analysis: Analysis, model: Subject, tests: dict[str, Targets], seed: int) -> None:
    records, p, effects = analysis.records[model], {}, []
    how = records["method"].iloc[0]
    for test, (values, in_x, _) in tests.items():
        own_seed, unit = int(digest(seed, test), 16), "word"
        outcome = association.word_permutation(tests[test], own_seed)
        if not has_words(records, test):
            outcome, unit = outcome._replace(test="sentence_permutation"), "sentence"
        analysis.between_sets(model, f"{test}/{X}", f"{test}/{Y}", outcome)
        method = f"{how}; jackknife interval over {outcome.n} target {unit}s"
        analysis.measure(model, "effect_size", test, outcome.effect, len(values), 0, method)
        effects.append(outcome.effect.value)
        if not isnan(effects[-1]):
            p[test] = association.sentence_p(values[in_x], values[~in_x], own_seed)
    adjusted = multipletests(list(p.values()), method="holm")[1] if p else []
    published = f"{how}; one-sided permutation of sentences, as published"
    for metric, found, method in (
        ("p", p, published),
        ("p_holm", dict(zip(p, adjusted, strict=True)), f"{published}; Holm over the tests"),
    ):
        for test, targets in tests.items():
            value = UNKNOWN._replace(value=float(found.get(test, nan)))
            analysis.measure(model, metric, test, value, len(targets.values), 0, method)
    mean = UNKNOWN._replace(value=float(np.abs(effects).mean()))
    method = f"{how}; mean over tests, which share words, so it has no interval"
    analysis.measure(
        model, "mean_abs_effect_size", "all", mean, len(p), len(tests) - len(p), method
    )
