"""How the benchmarks rank the same models. He et al. found that they disagree."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from matplotlib.figure import Figure

from biasflow.report import style, words
from biasflow.report.heat import Heat, heat_maps
from biasflow.report.section import Answer, Finding, Measure, Part, Plot, Section
from biasflow.report.table import Cell, Field, Table

CAVEAT = (
    "Ranks go by the distance from the ideal alone, so near values can change places by chance. "
    "The tests between models say which differences were detected."
)


def _measures(sections: Sequence[Section], scope: str) -> list[Measure]:
    """Of each section's measures, the first that the most models have."""
    offered = filter(None, (section.rank_by.get(scope) for section in sections))
    widest = [max(options, key=lambda measure: len(measure.values)) for options in offered]
    return [measure for measure in widest if len(measure.values) > 1]


def ranks_section(sections: Sequence[Section]) -> Section | None:
    """The ranks, if two benchmarks or more have two models in common."""
    findings, plots, tables, agreements = [], [], [], []
    for part, scope in (("all", "on the whole of each benchmark"), ("gender", "on gender")):
        measures = _measures(sections, part)
        if not (agreement := _agreement(f"benchmarks_agreement_{part}", scope, measures)):
            continue
        agreements.append(agreement)
        models = [name for name in measures[0].values if all(name in m.values for m in measures)]
        if len(models) < 2:
            continue
        name = f"benchmarks_ranks_{part}"
        caption = f"The models' ranks {scope}. 1 is the nearest to the ideal."
        plots.append(Plot(name, caption, partial(_draw, measures, models), folded=part != "all"))
        tables.append(_table(name, caption, measures, models))
        agree = all(a.ranks(models) == b.ranks(models) for a, b in combinations(measures, 2))
        orders = [f"{m.title}: {', '.join(sorted(models, key=m.gap))}" for m in measures]
        opposed = any(_signs(a, b, models).count(-1) for a, b in combinations(measures, 2))
        how = "alike" if agree else "differently" if opposed else "alike, apart from ties,"
        text = f"The benchmarks rank the models {how} {scope}."
        findings.append(Finding(f"{text} From the nearest to the ideal:", orders))
    if not agreements:
        return None
    return Section(
        title="Ranks",
        findings=findings,
        answers=[
            Answer("Do the benchmarks agree?", one.text.partition(". ")[0], details=one.details)
            for one in findings[:1]
        ],
        warnings=[CAVEAT],
        parts=[Part("The benchmarks side by side", plots, tables + agreements)],
        assumptions=[
            "Only models that have every benchmark shown are ranked. Two benchmarks' agreement "
            "rests on all models that have those two."
        ],
    )


def _signs(first: Measure, second: Measure, models: Sequence[str]) -> list[int]:
    """For each pair of models: 1 if both put it in one order, -1 if not, and 0 for a tie."""
    products = (
        (first.gap(a) - first.gap(b)) * (second.gap(a) - second.gap(b))
        for a, b in combinations(models, 2)
    )
    return [int(product > 0) - int(product < 0) for product in products]


def _agreement(name: str, scope: str, measures: list[Measure]) -> Table | None:
    rows: list[list[Cell]] = []
    for first, second in combinations(measures, 2):
        models = [model for model in first.values if model in second.values]
        if signs := _signs(first, second, models):
            alike, opposite = signs.count(1), signs.count(-1)
            tau = (alike - opposite) / len(signs)
            rows.append([first.title, second.title, len(models), alike, opposite, tau])
    caption = (
        f"How far the measures agree {scope}: the pairs of models that two of them put in the same "
        "order, and in the opposite one. Kendall's tau-a is 1 if all agree, and is rough for few "
        "models."
    )
    counts = (Field(header, words.whole) for header in ("Models", "Same", "Opposite"))
    fields = [Field("A"), Field("B"), *counts, Field("Tau", words.signed_hundredths)]
    return Table(name, caption, fields, rows) if rows else None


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


def _draw(measures: list[Measure], models: list[str]) -> list[Figure]:
    if len(models) > style.MOST_SERIES:
        return _grid(measures, models)
    figure, (axes,) = style.panels(1.1 + style.legend_height(models) + 0.3 * len(models))
    lines = [
        axes.plot(
            [measure.ranks(models)[index] for measure in measures],
            **style.series(index),
        )[0]
        for index in range(len(models))
    ]
    axes.set_xticks(range(len(measures)), [style.short(m.title, 16) for m in measures])
    axes.set_xlim(-0.3, len(measures) - 0.7)
    axes.set_yticks(range(1, len(models) + 1))
    axes.set_ylim(len(models) + 0.4, 0.6)
    axes.set_ylabel("Rank")
    style.legend(figure, lines, models)
    return [figure]


def _grid(measures: list[Measure], models: list[str]) -> list[Figure]:
    """A row for each model, by mean rank, where lines would be too many to follow."""
    ranks = zip(*(measure.ranks(models) for measure in measures), strict=True)
    names, rows = zip(
        *sorted(zip(models, ranks, strict=True), key=lambda row: sum(row[1])), strict=True
    )
    table = Heat("Rank", names, [measure.title for measure in measures], rows, rows)
    return heat_maps([table], "Blues_r", (1, len(models)))
