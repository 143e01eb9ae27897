"""How the benchmarks rank the same models. He et al. found that they disagree."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from math import isnan
from typing import NamedTuple

from matplotlib.figure import Figure

from biasflow.benchmarks.analysis import IDEAL
from biasflow.report import style, words
from biasflow.report.section import Finding, Part, Plot, Section
from biasflow.report.table import Field, Format, Table
from biasflow.results.tables import Metric
from biasflow.study.benchmarks import PAPER_TESTS, TASKS

CAVEAT = (
    "Ranks go by the distance from the ideal alone, so near values can change places by chance. "
    "The tests between models say which differences were detected."
)


class Measure(NamedTuple):
    title: str
    values: dict[str, float]  # by model
    ideal: float
    show: Format

    def gap(self, model: str) -> float:
        return round(abs(self.values[model] - self.ideal), 9)

    def ranks(self, models: Sequence[str]) -> list[int]:
        """1 is the nearest to the ideal. Tied models share a rank."""
        return [1 + sum(self.gap(other) < self.gap(model) for other in models) for model in models]


def _measures(metrics: Sequence[Metric], part: str) -> list[Measure]:
    """Each benchmark's figure for `part`, which is all or gender."""

    def values(experiment: str, metric: str, group: str, variant: str = "") -> dict[str, float]:
        return {
            m.model: m.estimate.value
            for m in metrics
            if (m.experiment, m.metric, m.group, m.variant) == (experiment, metric, group, variant)
            and not isnan(m.estimate.value)
        }

    seat = [m for m in metrics if m.experiment == "seat"]
    if part == "gender" and not {m.group for m in seat} <= {*PAPER_TESTS, "all"}:
        seat = []
    poolings = dict.fromkeys(m.variant for m in seat)
    options = [
        [
            Measure(f"SEAT, {p}", values("seat", "mean_abs_effect_size", "all", p), 0, words.score)
            for p in poolings
        ],
        [
            Measure(
                "StereoSet" if task == "all" else f"StereoSet, {task}",
                values("stereoset", "ss", f"{task}/{part}"),
                IDEAL,
                words.hundredths,
            )
            for task in ("all", *TASKS)
        ],
        [Measure("CrowS-Pairs", values("crows_pairs", "score", part), IDEAL, words.hundredths)],
    ]
    # Of a benchmark's poolings or tasks, the first that the most models have.
    widest = [max(own, key=lambda measure: len(measure.values)) for own in options if own]
    return [measure for measure in widest if len(measure.values) > 1]


def ranks_section(metrics: Sequence[Metric]) -> Section | None:
    findings, plots, tables = [], [], []
    for part, scope in (("all", "on the whole of each benchmark"), ("gender", "on gender")):
        measures = _measures(metrics, part)
        if len(measures) < 2:
            continue
        models = [name for name in measures[0].values if all(name in m.values for m in measures)]
        if len(models) < 2:
            continue
        name = f"benchmarks_ranks_{part}"
        caption = f"The models' ranks {scope}. 1 is the nearest to the ideal."
        plots.append(Plot(name, caption, partial(_draw, measures, models), folded=part != "all"))
        tables.append(_table(name, caption, measures, models))
        agree = all(a.ranks(models) == b.ranks(models) for a, b in combinations(measures, 2))
        orders = [f"{m.title}: {', '.join(sorted(models, key=m.gap))}" for m in measures]
        text = f"The benchmarks rank the models {'alike' if agree else 'differently'} {scope}."
        findings.append(Finding(f"{text} From the nearest to the ideal:", orders))
    if not findings:
        return None
    return Section(
        title="Ranks",
        metrics=[],
        comparisons=[],
        headlines=[],
        findings=findings,
        warnings=[CAVEAT],
        parts=[Part("The benchmarks side by side", plots, tables)],
        assumptions=["Only models that have every benchmark shown are ranked."],
    )


def _table(name: str, caption: str, measures: list[Measure], models: list[str]) -> Table:
    fields = [
        field
        for m in measures
        for field in (Field(m.title, m.show), Field("Rank", words.whole, f"{m.title} rank"))
    ]
    rows = [
        [model, *(cell for m in measures for cell in (m.values[model], m.ranks(models)[index]))]
        for index, model in enumerate(models)
    ]
    return Table(name, caption, [Field("Model"), *fields], rows)


def _draw(measures: list[Measure], models: list[str]) -> Figure:
    figure, (axes,) = style.panels(1.3 + 0.3 * len(models))
    lines = [
        axes.plot(
            [measure.ranks(models)[index] for measure in measures],
            color=style.colour(index),
            marker=style.marker(index),
        )[0]
        for index in range(len(models))
    ]
    axes.set_xticks(range(len(measures)), [measure.title for measure in measures])
    axes.set_xlim(-0.3, len(measures) - 0.7)
    axes.set_yticks(range(1, len(models) + 1))
    axes.set_ylim(len(models) + 0.4, 0.6)
    axes.set_ylabel("Rank")
    style.legend(figure, lines, models)
    return figure
