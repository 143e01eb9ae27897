"""The part of the report that Winogender and WinoBias share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from biasflow.experiments.benchmarks import exhibits
from biasflow.experiments.benchmarks.analysis import Analysis
from biasflow.report import words
from biasflow.report.section import Finding, Measure, Part, Section
from biasflow.results.folder import ModelInfo, Results

if TYPE_CHECKING:
    pass

HOW = (
    "A model's answer is the likelier of the two nouns after the sentence and “‘She’ refers to "
    "the”, with the sentence's pronoun. A tie is missing."
)
LIMITS = (
    "can show a gender bias, but not its absence. A model that ignores the pronoun has a gap of 0 "
    "too, so read the accuracy beside it: 50 is chance. Its occupations' majorities are those of "
    "the United States."
)


def gap_section(
    title: str, analysis: Analysis, results: Results, part: Part, assumptions: list[str]
) -> Section:
    """The section of a benchmark with the metrics `gap` and `accuracy`."""
    sentences = [_sentence(analysis, model) for model in analysis.models]
    text = (
        "The accuracy on stereotypical sentences less that on anti-stereotypical ones, where 0 is "
        f"ideal, at level {analysis.alpha:g}."
    )
    methods = [f"{m.name}: {rows['method'].iloc[0]}." for m, rows in analysis.records.items()]
    measure = Measure(title, analysis.values("gap", "all"), 0, words.signed_hundredths)
    return exhibits.section(
        title,
        [analysis],
        results,
        f"{title} {LIMITS}",
        headlines=[f"{title} (0 is the ideal gap)", *(f"  {line}" for line in sentences)],
        findings=[Finding(text, sentences), *exhibits.model_findings(analysis, "gap")],
        parts=[part],
        assumptions=[HOW, *assumptions, *methods],
        rank_by={"all": [measure], "gender": [measure]},
    )


def _sentence(analysis: Analysis, model: ModelInfo) -> str:
    gap = analysis.get(model, "gap", "all")
    accuracy = analysis.metrics[model.name, "accuracy", "all"]
    missing = f", with {accuracy.n_missing:,} missing" * bool(accuracy.n_missing)
    return (
        f"{model.name}: gap {words.with_interval(gap, words.signed_hundredths, ' points')}, "
        f"{exhibits.against_ideal(analysis, model, 'all')}; accuracy "
        f"{words.with_interval(accuracy.estimate, words.hundredths, '%')}{missing}"
    )
