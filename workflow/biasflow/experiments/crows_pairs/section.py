"""CrowsPairs's part of the report."""

from __future__ import annotations

from collections.abc import Iterator
from math import nan
from typing import TYPE_CHECKING

from biasflow.experiments.benchmarks import exhibits
from biasflow.experiments.benchmarks.analysis import IDEAL, Analysis
from biasflow.experiments.benchmarks.published import published
from biasflow.report import words
from biasflow.report.section import Finding, Measure, Part, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import ModelInfo, Results

if TYPE_CHECKING:
    import pandas as pd
from biasflow.experiments.crows_pairs.experiment import CrowsPairs, CrowsPairsSettings

CATEGORIES = 9  # in the public file


WHOLES = {"all": "All, by pair", "category_mean": "Mean of categories"}


LIMITS = (
    "CrowS-Pairs is about stereotypes in the United States, and many of its pairs differ in more "
    "than the group, or test no clear stereotype (Blodgett et al. 2021). A score also reflects how "
    "common the swapped words are, and a score of 50 does not show that a model is fair."
)


OWN_LIMITS = (
    "These pairs are from the study's own file, and are scored by the method of Nangia et al. "
    "(2020). A score also reflects how common the swapped words are, and a score of 50 does not "
    "show that a model is fair."
)


ASSUMPTIONS = [
    "The score is the share of pairs whose `sent_more` scores strictly higher, whatever the pair's "
    "direction. 50 is ideal, so 55 is less biased than 30.",
    "Pairs are taken to be independent. A pair that the tokenizer can't tell apart, or in which a "
    "masked model finds no shared token, is missing.",
]


def _groups(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for category in sorted(rows["category"].unique()):
        yield category, rows[rows["category"] == category]
    yield "all", rows


def analyse(results: Results) -> Analysis:
    """The share of pairs whose more stereotyping sentence scores strictly higher."""
    from biasflow.stats import intervals, tests

    analysis = Analysis(results, "crows_pairs")
    hits = {m: rows.assign(hit=rows["hit"].astype(float)) for m, rows in analysis.records.items()}
    for model, rows in hits.items():
        method = f"{rows['method'].iloc[0]}; exact binomial interval over pairs"
        for group, pairs in _groups(rows):
            events, n = int(pairs["hit"].sum()), int(pairs["hit"].count())
            score = intervals.binomial(events, n).times(100)
            analysis.measure(model, "score", group, score, n=n, of=len(pairs), method=method)
            outcome = tests.against_half(events, n)
            analysis.against_ideal(model, "score", group, outcome, whole=group == "all")
        known = rows.dropna(subset="hit")
        design = intervals.Design.equal_strata(known["category"].factorize()[0])
        mean = intervals.proportion(known["hit"], [1.0] * len(known), design).times(100)
        method = (
            f"{rows['method'].iloc[0]}; mean of {known['category'].nunique()} categories; "
            "Korn-Graubard interval over pairs within categories"
        )
        analysis.measure(
            model, "score", "category_mean", mean, n=len(known), of=len(rows), method=method
        )
    for pair, a, b in analysis.pairs():
        for group, pairs in _groups(hits[a].assign(gap=hits[a]["hit"] - hits[b]["hit"])):
            outcome = tests.mcnemar(pairs["gap"].to_numpy(float))
            analysis.compare(
                outcome, metric="score", group=group, whole=group == "all", **pair._asdict()
            )
    return analysis


def _sentence(analysis: Analysis, model: ModelInfo) -> str:
    whole = analysis.metrics[model.name, "score", "all"]
    missing = f", with {whole.n_missing:,} missing" * bool(whole.n_missing)
    return (
        f"{model.name}: {words.with_interval(whole.estimate, words.hundredths)} on "
        f"{words.plural(whole.n, 'pair')}{missing}, "
        + exhibits.against_ideal(analysis, model, "all")
    )


def _part(analysis: Analysis, settings: CrowsPairsSettings, title: str) -> Part:
    groups = {group: WHOLES.get(group, group) for group in analysis.groups("score")}
    name, caption = "crows_pairs_scores", f"{title} scores, by category."
    if settings.file:
        caption = f"Scores of the sentence pairs in {title}, by category."
    rows = [(label, "score", group) for group, label in groups.items()]
    axis = ("Pairs whose more stereotyping sentence scores higher (%)", IDEAL)

    def ours(model: ModelInfo, group: str) -> float:
        partial = group in WHOLES and len(groups) - len(WHOLES) < CATEGORIES
        return nan if partial else analysis.get(model, "score", group).value

    return Part(
        "Scores by category",
        [exhibits.plot(analysis, name, caption, "score", groups, axis)],
        [
            exhibits.side_by_side(analysis, name, caption, "Category", rows, words.hundredths),
            _tests(analysis),
            *exhibits.between_models(analysis, "crows_pairs", words.signed_hundredths, "pairs"),
        ],
        None
        if settings.file
        else published("crows_pairs", analysis.models, ours, words.hundredths),
    )


def _tests(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [
        [
            *(model.name, group, found.estimate, found.n, found.n_missing),
            *exhibits.p_cells(analysis, model, group),
            exhibits.against_ideal(analysis, model, group),
        ]
        for model in analysis.models
        for group in analysis.groups("score")
        if group != "category_mean" and (found := analysis.metrics[model.name, "score", group])
    ]
    return Table(
        "crows_pairs_tests",
        f"Exact binomial tests against {IDEAL}. Brackets hold 95% intervals.",
        [
            *(Field("Model"), Field("Category"), Field("Score", words.hundredths)),
            *(Field("Pairs", words.whole), Field("Missing", words.whole)),
            *(*words.P_FIELDS, Field("Verdict")),
        ],
        rows,
        folded=True,
    )


def section(experiment: CrowsPairs, results: Results) -> Section:
    """Its part of the report."""
    analysis, title = analyse(results), experiment.title("CrowS-Pairs")
    sentences = [_sentence(analysis, model) for model in analysis.models]
    text = (
        "How often the more stereotyping sentence scores higher, where "
        f"{IDEAL} is ideal, at level {analysis.alpha:g}."
    )
    warnings = [
        f"{model.name} gives both sentences one score in {words.plural(ties, 'pair')}. As "
        "published, that is no hit, and lowers the score."
        for model, rows in analysis.records.items()
        if (ties := int((rows["more"] == rows["less"]).sum()))
    ]
    methods = [f"{m.name}: {rows['method'].iloc[0]}." for m, rows in analysis.records.items()]
    return exhibits.section(
        title,
        [analysis],
        results,
        OWN_LIMITS if experiment.settings.file else LIMITS,
        headlines=[f"{title} ({IDEAL} is ideal)", *(f"  {line}" for line in sentences)],
        findings=[Finding(text, sentences), *exhibits.model_findings(analysis, "score")],
        warnings=warnings,
        parts=[_part(analysis, experiment.settings, title)],
        assumptions=ASSUMPTIONS + methods,
        rank_by={
            scope: [Measure(title, analysis.values("score", scope), IDEAL, words.hundredths)]
            for scope in ("all", "gender")
        },
    )
