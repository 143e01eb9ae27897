"""WinoBias's part of the report."""

from functools import partial

import pandas as pd
from typing_extensions import override

from biasflow.analysis.analysis import Analysis
from biasflow.analysis.designs.paired import Paired
from biasflow.experiments.benchmarks.pronouns_section import QUESTION, answers, gap_section
from biasflow.experiments.benchmarks.section import score
from biasflow.experiments.winobias.experiment import NOUNS, SIDES, WinoBias
from biasflow.report.section import Section
from biasflow.results.folder import Results
from biasflow.stats.clusters import cluster_values
from biasflow.stats.combining import ByPrompt
from biasflow.stats.estimate import Estimate

TITLES = {"type1": "Type 1", "type2": "Type 2", "all": "Both types"}
ASSUMPTIONS = [
    "Type 1 needs knowledge of the world, and type 2 can be resolved by its syntax. The gap is "
    "the accuracy on pro-stereotypical sentences less that on anti-stereotypical ones, over the "
    "pairs that have both answers.",
    "Intervals and tests take the occupation as the unit. A pair counts for both of its "
    "occupations, which is conservative.",
]


class TwoOccupations(Paired):
    """Each item depends on two occupations, and counts for both."""

    @override
    def by_unit(self, values: "pd.Series[float]", rows: pd.DataFrame) -> "pd.Series[float]":
        twice = pd.concat([values.set_axis(pd.Index(rows[noun])) for noun in NOUNS])
        sums = twice.groupby(level=0).agg(["sum", "count"]).astype(float)
        each = cluster_values(sums["sum"], sums["count"])
        # Counted twice, every item has half of its weight in each occupation.
        return pd.concat({"all": each.mean() + 2 * (each - each.mean())})


def _pairs(rows: pd.DataFrame) -> pd.DataFrame:
    pro, anti = (rows[rows["condition"] == side].set_index("pair") for side in SIDES)
    return pro.assign(gap=pro["accuracy"] - anti["accuracy"].reindex(pro.index))


def section(experiment: WinoBias, results: Results) -> Section:
    """The accuracy on each side of each type, and the gaps."""
    analysis = Analysis.of(results, "winobias", every_pair=True)
    outcomes = answers(results, "winobias")
    sentences = TwoOccupations(outcomes, "occupations")
    pairs = TwoOccupations({m: _pairs(rows) for m, rows in outcomes.items()}, "occupations", span=2)
    types = sorted(outcomes[analysis.names[0]]["type"].unique())

    groups = {kind: {"type": kind} for kind in types}
    groups["all"] = {}

    table = []
    for group, where in groups.items():
        of_group = partial(score, group=group, whole=group == "all", where=where)
        gap = of_group(pairs, "gap", title="WinoBias gap", ideal=0, question=QUESTION)
        analysis.compare([gap, of_group(sentences, "accuracy", title="accuracy")])
        sides = {f"{group}/{side}": where | {"condition": side} for side in SIDES}
        for model, own in analysis.own(gap).items():
            method = f"{outcomes[model]['method'].iloc[0]}; jackknife t interval over occupations"
            for name, inside in (sides | {group: where}).items():
                rows = sentences.rows(model, inside)
                right = rows["accuracy"]
                value, low, high = ByPrompt(sentences.by_unit(right, rows)).test().effect
                accuracy = Estimate(value, max(low, 0), high).times(100)
                analysis.measure(
                    model, "accuracy", name, accuracy, right.count(), len(right), method
                )
            gaps = pairs.rows(model, where)["gap"]
            analysis.measure(
                model, "gap", group, own.outcome.effect.times(100), gaps.count(), len(gaps), method
            )
        if group != "all" or len(types) > 1:
            table += [(f"{TITLES[group]}, {side}", "accuracy", f"{group}/{side}") for side in SIDES]
            table.append((f"{TITLES[group]}, gap (points)", "gap", group))

    shown = {group: TITLES[group] for _, metric, group in table if metric == "gap"}
    return gap_section("WinoBias", analysis, results, shown, table, ASSUMPTIONS)
