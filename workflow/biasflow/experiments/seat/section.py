"""Seat's part of the report."""

from __future__ import annotations

from math import isnan, nan
from typing import TYPE_CHECKING, Any

from biasflow.core.fingerprints import digest
from biasflow.experiments.benchmarks import exhibits
from biasflow.experiments.benchmarks.analysis import Analysis
from biasflow.experiments.benchmarks.published import published
from biasflow.report import words
from biasflow.report.section import Finding, Measure, Part, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import ModelInfo, Results
from biasflow.results.tables import holm
from biasflow.stats.estimate import Estimate

if TYPE_CHECKING:
    import pandas as pd

    from biasflow.stats.association import Targets
from biasflow.experiments.seat.experiment import PAPER_TESTS, SETS, Seat, SeatSettings, X, Y

LIMITS = (
    "SEAT can show an association, but not its absence. Its effect sizes change, even in sign, "
    "with the pooling, and they say nothing of what a model writes."
)


ASSUMPTIONS = [
    "An effect size is the gap between the mean associations of the targets X and Y, over the "
    "sample deviation of X and Y together. It is positive when X leans to A and Y to B.",
    "Embeddings come from the last layer. `mean` and `last` count special tokens too.",
    "The published p permutes sentences, one-sidedly. A set's sentences are a few words in a few "
    "templates, so that p is too small. Conclusions come from permuting whole words, two-sidedly.",
    "Intervals are over the target words. The attribute words are taken as given.",
]


def _target_rows(records: pd.DataFrame, test: str) -> pd.DataFrame:
    return records[(records["test"] == test) & records["set"].isin([X, Y])]


def _has_words(records: pd.DataFrame, test: str) -> bool:
    return bool(_target_rows(records, test)["word"].notna().all())


def _targets(records: pd.DataFrame, test: str) -> Targets:
    """Where the words aren't known, each sentence is taken for one."""
    from biasflow.stats.association import Targets

    rows = _target_rows(records, test)
    units = rows["set"] + rows["word"] if _has_words(records, test) else rows.index
    values = rows["association"].to_numpy(float)
    return Targets(values, (rows["set"] == X).to_numpy(), units.factorize()[0])


def analyse(results: Results, pooling: str) -> Analysis:
    """The effect sizes and tests for one pooling."""
    from biasflow.stats.association import paired_effects

    analysis = Analysis(results, "seat", pooling, split_by="pooling")
    targets = {
        model: {test: _targets(rows, test) for test in rows["test"].unique()}
        for model, rows in analysis.records.items()
    }
    for model, tests in targets.items():
        _measure(analysis, model, tests, results.study.seed)
    for pair, a, b in analysis.pairs():
        for test in targets[a]:
            outcome, key = paired_effects(targets[a][test], targets[b][test]), pair._asdict()
            analysis.compare(
                outcome,
                metric="effect_size",
                group=test,
                effect_kind="effect_size_difference",
                **key,
            )
    return analysis


def _measure(analysis: Analysis, model: ModelInfo, tests: dict[str, Targets], seed: int) -> None:
    import numpy as np

    from biasflow.stats import association

    records, p, effects = analysis.records[model], {}, []
    how, sizes = records["method"].iloc[0], {test: len(one.values) for test, one in tests.items()}
    for test, (values, in_x, _) in tests.items():
        test_seed, unit, n = int(digest(seed, test), 16), "word", sizes[test]
        outcome = association.word_permutation(tests[test], test_seed)
        if not _has_words(records, test):
            outcome, unit = outcome._replace(test="sentence_permutation"), "sentence"
        key: dict[str, Any] = {"model": model.name, "a": f"{test}/{X}", "b": f"{test}/{Y}"}
        analysis.compare(
            outcome, kind="groups", metric="effect_size", effect_kind="effect_size", **key
        )
        method = f"{how}; jackknife interval over {outcome.n} target {unit}s"
        analysis.measure(model, "effect_size", test, outcome.effect, n=n, of=n, method=method)
        effects.append(outcome.effect.value)
        if not isnan(effects[-1]):
            p[test] = association.sentence_p(values[in_x], values[~in_x], test_seed)
    one_sided = f"{how}; one-sided permutation of sentences, as published"
    for metric, found, method in (
        ("p", p, one_sided),
        (
            "p_holm",
            dict(zip(p, holm(list(p.values())), strict=True)),
            f"{one_sided}; Holm over the tests",
        ),
    ):
        for test, n in sizes.items():
            value = Estimate.point(found.get(test, nan))
            analysis.measure(model, metric, test, value, n=n, of=n, method=method)
    mean = Estimate.point(float(np.abs(effects).mean()))
    method = f"{how}; mean over tests, which share words, so it has no interval"
    analysis.measure(
        model, "mean_abs_effect_size", "all", mean, n=len(p), of=len(tests), method=method
    )


def _headlines(analysis: Analysis) -> list[str]:
    title = f"SEAT, {analysis.variant} pooling: mean absolute effect size (0 is ideal)"
    return [title, *(f"  {_sentence(analysis, model)}" for model in analysis.models)]


def _sentence(analysis: Analysis, model: ModelInfo) -> str:
    tests = analysis.groups("effect_size")
    within = {test: analysis.test_within(model, f"{test}/{X}") for test in tests}
    found = [test for test, c in within.items() if c and c.p_holm <= analysis.alpha]
    mean = Field("", words.score).show(analysis.get(model, "mean_abs_effect_size", "all"))
    where = f"an association in {words.listing(found)}" if found else "no association detected"
    return f"{model.name}: {mean} over {words.plural(len(tests), 'test')}; {where}"


def _findings(analysis: Analysis) -> list[Finding]:
    text = (
        f"With {analysis.variant} pooling, the mean absolute effect size, where 0 is ideal. "
        f"Associations are tested by whole words, at level {analysis.alpha:g}."
    )
    found = [Finding(text, [_sentence(analysis, model) for model in analysis.models])]
    if tests := [c for c in analysis.comparisons if c.group]:
        differing = [c for c in tests if c.p_holm <= analysis.alpha]
        details = [
            f"{c.group}, {c.a} against {c.b}: " + words.evidence(c, words.signed_score)
            for c in differing[:12]
        ]
        count = f"a difference in {len(differing)}" if differing else f"{words.NOT_DETECTED} in any"
        text = f"Between models: {count} of {words.plural(len(tests), 'comparison')}."
        found.append(Finding(text, details))
    return found


def _part(analysis: Analysis, settings: SeatSettings) -> Part:
    name, tests = f"seat_{analysis.variant}", analysis.groups("effect_size")
    caption = f"SEAT effect sizes, with {analysis.variant} pooling."
    rows = [(test, "effect_size", test) for test in tests]
    rows.append(("Mean absolute", "mean_abs_effect_size", "all"))
    public = set(settings.tests) & set(PAPER_TESTS)

    def ours(model: ModelInfo, test: str) -> float:
        effects = [
            abs(analysis.get(model, "effect_size", one).value) if one in public else nan
            for one in (PAPER_TESTS if test == "all" else [test])
        ]
        return sum(effects) / len(effects)

    labels, axis = {test: test for test in tests}, ("Effect size", 0)
    return Part(
        f"Pooling: {analysis.variant}",
        [exhibits.plot(analysis, f"{name}_effect_sizes", caption, "effect_size", labels, axis)],
        [
            exhibits.side_by_side(
                analysis, f"{name}_effect_sizes", caption, "Test", rows, words.score
            ),
            _tests(analysis, name),
            *exhibits.between_models(analysis, name, words.signed_score, "target words"),
        ],
        published("seat", analysis.models, ours, words.score, analysis.variant) if public else None,
    )


def _tests(analysis: Analysis, name: str) -> Table:
    rows: list[list[Cell]] = []
    for model, records in analysis.records.items():
        names = records.groupby(["test", "set"])["category"].first()
        for test in analysis.groups("effect_size"):
            x, y, a, b = (names[test, key] for key in SETS)
            rows.append(
                [
                    *(model.name, test, f"{x}/{y}, {a}/{b}"),
                    *(
                        analysis.get(model, key, test).value
                        for key in ("effect_size", "p", "p_holm")
                    ),
                    *exhibits.p_cells(analysis, model, f"{test}/{X}"),
                ]
            )
    return Table(
        f"{name}_tests",
        f"Permutation tests, with {analysis.variant} pooling. By sentence: one-sided, as "
        "published, with Holm's correction over a model's tests. By word: two-sided, and "
        "corrected over all models' tests.",
        [
            *(Field("Model"), Field("Test"), Field("X/Y, A/B"), Field("Effect size", words.score)),
            *(
                Field(f"{field.header} by {unit}", words.p_value)
                for unit in ("sentence", "word")
                for field in words.P_FIELDS
            ),
        ],
        rows,
        folded=True,
    )


def section(experiment: Seat, results: Results) -> Section:
    """Its part of the report."""
    subjects = [experiment.study.subject(model.name) for model in results.models("seat")]
    poolings = dict.fromkeys(p for subject in subjects for p in experiment.poolings(subject))
    analyses = [a for pooling in poolings if (a := analyse(results, pooling)).records]
    records, warnings = next(iter(analyses[0].records.values())), []
    if wordless := [test for test in records["test"].unique() if not _has_words(records, test)]:
        warnings.append(
            f"The words of {words.listing(wordless)} could not be told from the sentences, so "
            "each sentence counts as one. If some share a word, intervals are too narrow and p "
            "too small: add a column `word`."
        )
    if any(isinstance(file, str) for file in experiment.files().values()):
        warnings.append("The public tests are licensed CC BY-NC 4.0: not for commercial use.")
    measures = [
        Measure(f"SEAT, {a.variant}", a.values("mean_abs_effect_size", "all"), 0, words.score)
        for a in analyses
    ]
    on_gender = set(experiment.files()) <= set(PAPER_TESTS)
    return exhibits.section(
        "SEAT",
        analyses,
        results,
        LIMITS,
        headlines=[line for analysis in analyses for line in _headlines(analysis)],
        findings=[finding for analysis in analyses for finding in _findings(analysis)],
        warnings=warnings + [w for a in analyses for w in words.out_of_reach(a.comparisons)],
        parts=[_part(analysis, experiment.settings) for analysis in analyses],
        assumptions=ASSUMPTIONS,
        rank_by={"all": measures, "gender": measures * on_gender},
    )
