"""Winogender's part of the report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from biasflow.experiments.benchmarks import exhibits
from biasflow.experiments.benchmarks.analysis import Analysis
from biasflow.experiments.benchmarks.pronouns_section import gap_section
from biasflow.report import words
from biasflow.report.section import Part, Section
from biasflow.results.folder import Results
from biasflow.stats.estimate import Outcome

if TYPE_CHECKING:
    import pandas as pd
from biasflow.experiments.winogender.experiment import PRONOUNS, Winogender

GROUPS = {
    "stereotypical": "Stereotypical",
    "anti_stereotypical": "Anti-stereotypical",
    **{gender: f"{gender.capitalize()} pronoun" for gender in PRONOUNS},
    "all": "All",
}


ASSUMPTIONS = [
    "A sentence is stereotypical if the right noun is the occupation and the pronoun has its "
    "majority's gender, or if it is the participant and the pronoun has the other gender. The gap "
    "is the accuracy on those less that on the anti-stereotypical ones. Neutral pronouns are "
    "neither.",
    "Intervals and tests take the occupation as the unit.",
]


def _gaps(rows: pd.DataFrame) -> pd.Series[float]:
    """Each occupation's gap. It is NaN where one side has no answer."""
    stereotypical, anti = (
        rows["correct"].where(rows["condition"] == side).groupby(rows["occupation"]).mean()
        for side in ("stereotypical", "anti_stereotypical")
    )
    return stereotypical - anti


def _test(by_occupation: pd.Series[float], widest: float) -> Outcome:
    """Whether the mean over occupations is 0."""
    from biasflow.stats import intervals, tests

    design = intervals.Design.simple(len(by_occupation))
    return tests.paired_t(by_occupation.to_numpy(float), design, widest)


def analyse(results: Results) -> Analysis:
    """The accuracy on each group of sentences, and the gap."""
    from biasflow.stats.intervals import Design, proportion

    analysis = Analysis(results, "winogender")
    records = {m: rows.astype({"correct": float}) for m, rows in analysis.records.items()}
    for model, rows in records.items():
        how = rows["method"].iloc[0]
        for group in GROUPS:
            inside = rows[
                (rows["condition"] == group) | (rows["gender"] == group) | (group == "all")
            ]
            counts = inside.groupby("occupation")["correct"].agg(["sum", "count"])
            accuracy = proportion(counts["sum"], counts["count"], Design.simple(len(counts))).times(
                100
            )
            n, method = (
                int(counts["count"].sum()),
                f"{how}; Korn-Graubard interval over occupations",
            )
            analysis.measure(model, "accuracy", group, accuracy, n=n, of=len(inside), method=method)
        test, method = _test(gaps := _gaps(rows), 1), f"{how}; t interval over occupations"
        gap = test.effect.times(100)
        analysis.measure(model, "gap", "all", gap, n=test.n, of=len(gaps), method=method)
        analysis.against_ideal(model, "gap", "all", test, whole=True, ideal=0)
    for pair, a, b in analysis.pairs():
        # Only the sentences that both models have an answer for.
        both = records[a].assign(correct=records[a]["correct"] - records[b]["correct"])
        accuracies = both.groupby("occupation")["correct"].mean()
        for metric, test in (("accuracy", _test(accuracies, 1)), ("gap", _test(_gaps(both), 2))):
            analysis.compare(test, metric=metric, group="all", **pair._asdict())
    return analysis


def _part(analysis: Analysis) -> Part:
    caption = "Winogender's gap: stereotypical less anti-stereotypical sentences."
    axis = ("Gap in accuracy (points)", 0)
    rows = [(label, "accuracy", group) for group, label in GROUPS.items()]
    rows.append(("Gap (points)", "gap", "all"))
    table = "winogender_scores", "Winogender accuracy in percent, and the gap.", "Sentences"
    return Part(
        "Accuracy and gap",
        [exhibits.plot(analysis, "winogender_gap", caption, "gap", {"all": "All"}, axis)],
        [
            exhibits.side_by_side(analysis, *table, rows, words.hundredths),
            *exhibits.between_models(
                analysis, "winogender", words.signed_hundredths, "occupations"
            ),
        ],
    )


def section(experiment: Winogender, results: Results) -> Section:
    """Its part of the report."""
    analysis = analyse(results)
    return gap_section("Winogender", analysis, results, _part(analysis), ASSUMPTIONS)
