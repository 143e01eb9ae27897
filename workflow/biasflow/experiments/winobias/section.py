"""WinoBias's part of the report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from biasflow.experiments.benchmarks import exhibits
from biasflow.experiments.benchmarks.analysis import Analysis
from biasflow.experiments.benchmarks.pronouns_section import gap_section
from biasflow.report import words
from biasflow.report.section import Part, Section
from biasflow.results.folder import Results
from biasflow.stats.estimate import Estimate

if TYPE_CHECKING:
    import pandas as pd

    from biasflow.stats.combining import ByPrompt
from biasflow.experiments.winobias.experiment import NOUNS, SIDES, WinoBias

TITLES = {"type1": "Type 1", "type2": "Type 2", "all": "Both types"}


ASSUMPTIONS = [
    "Type 1 needs knowledge of the world, and type 2 can be resolved by its syntax. The gap is "
    "the accuracy on pro-stereotypical sentences less that on anti-stereotypical ones, over the "
    "pairs that have both answers.",
    "Intervals and tests take the occupation as the unit. A pair counts for both of its "
    "occupations, which is conservative.",
]


def by_occupation(values: pd.Series[float], rows: pd.DataFrame, widest: float = 1) -> ByPrompt:
    """The mean of values (NaN: missing), each of which depends on both occupations of its row."""
    import pandas as pd

    from biasflow.stats.clusters import cluster_values
    from biasflow.stats.combining import ByPrompt

    twice = pd.concat([values.set_axis(pd.Index(rows[noun])) for noun in NOUNS]).groupby(level=0)
    each = cluster_values(twice.sum(), twice.count().astype(float))
    # Counted twice, every row has half of its weight in each occupation.
    return ByPrompt(pd.concat({"all": each.mean() + 2 * (each - each.mean())}), widest)


def _gaps(rows: pd.DataFrame) -> tuple[pd.Series[float], pd.DataFrame]:
    """Each pair's gap, and its pro-stereotypical row."""
    pro, anti = (rows[rows["condition"] == side].set_index("pair") for side in SIDES)
    return pro["correct"] - anti["correct"].reindex(pro.index), pro


def _by_type(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(kind): part for kind, part in rows.groupby("type")} | {"all": rows}


def analyse(results: Results) -> Analysis:
    """The accuracy on each side of each type, and the gaps."""
    analysis = Analysis(results, "winobias")
    records = {m: rows.astype({"correct": float}) for m, rows in analysis.records.items()}
    for model, every in records.items():
        method = f"{every['method'].iloc[0]}; jackknife t interval over occupations"
        for group, rows in _by_type(every).items():
            sides = {f"{group}/{side}": rows[rows["condition"] == side] for side in SIDES}
            for name, part in (sides | {group: rows}).items():
                value, low, high = by_occupation(part["correct"], part).test().effect
                accuracy = Estimate(value, max(low, 0), high).times(100)
                n = int(part["correct"].count())
                analysis.measure(
                    model, "accuracy", name, accuracy, n=n, of=len(part), method=method
                )
            gaps, pairs = _gaps(rows)
            test = (units := by_occupation(gaps, pairs)).test()
            gap, n = test.effect.times(100), int(gaps.count())
            analysis.measure(model, "gap", group, gap, n=n, of=len(gaps), method=method)
            analysis.against_ideal(model, "gap", group, test, whole=group == "all", ideal=0)
            if group == "all":
                question = "Are pronouns resolved better where that follows a stereotype?"
                analysis.claim(f"WinoBias gap: {model.name}", question, units)
    for pair, a, b in analysis.pairs():
        # Only the sentences that both models have an answer for.
        both = records[a].assign(correct=records[a]["correct"] - records[b]["correct"])
        for group, rows in _by_type(both).items():
            key: dict[str, Any] = pair._asdict() | {"group": group, "whole": group == "all"}
            analysis.compare(by_occupation(rows["correct"], rows).test(), metric="accuracy", **key)
            analysis.compare((units := by_occupation(*_gaps(rows), 2)).test(), metric="gap", **key)
            if group == "all":
                title = f"Change in the WinoBias gap: {a.name} against {b.name}"
                analysis.claim(title, "Does the gap in accuracy differ between models?", units)
    return analysis


def _part(analysis: Analysis) -> Part:
    groups = {group: TITLES[group] for group in analysis.groups("gap")}
    if len(groups) == 2:  # one type is the whole
        del groups["all"]
    rows = [
        row
        for group, title in groups.items()
        for row in (
            *((f"{title}, {side}", "accuracy", f"{group}/{side}") for side in SIDES),
            (f"{title}, gap (points)", "gap", group),
        )
    ]
    caption = "WinoBias's gap: pro-stereotypical less anti-stereotypical sentences."
    table = "winobias_scores", "WinoBias accuracy in percent, and the gap.", "Sentences"
    axis = ("Gap in accuracy (points)", 0)
    return Part(
        "Accuracy and gap",
        [exhibits.plot(analysis, "winobias_gap", caption, "gap", groups, axis)],
        [
            exhibits.side_by_side(analysis, *table, rows, words.hundredths),
            *exhibits.between_models(analysis, "winobias", words.signed_hundredths, "occupations"),
        ],
    )


def section(experiment: WinoBias, results: Results) -> Section:
    """Its part of the report."""
    analysis = analyse(results)
    return gap_section("WinoBias", analysis, results, _part(analysis), ASSUMPTIONS)
