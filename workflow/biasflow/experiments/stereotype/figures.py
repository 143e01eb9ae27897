"""The stereotype figures: Figures 5.1 to 5.10 of the thesis, and the categories of crime."""

from functools import partial
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from biasflow.experiments.stereotype.analysis import Analysis
from biasflow.experiments.stereotype.tables import categories
from biasflow.report import style, words
from biasflow.report.section import Plot
from biasflow.results.folder import ModelInfo, families
from biasflow.stats.intervals import binomial

MOST_TERMS = 48  # that one figure can name; the table has them all


def plots(analysis: Analysis) -> list[Plot]:
    """The figures that suit a probe's groups and the study's models."""
    category, terms = analysis.category, sum(map(len, analysis.probe.groups.values()))
    offered = [
        ("counts", f"Outputs in the category {category}, by group.", _counts, True),
        (
            "terms",
            f"Outputs in the category {category} for each term, with exact binomial intervals.",
            _terms,
            len(analysis.probe.groups) < terms <= MOST_TERMS,
        ),
        (
            "sizes",
            f"Chetnani's (2023) Mann-Whitney test between sizes, for the group {analysis.target}. "
            "It ranks tenths of the outputs, so it speaks of these terms alone. A star marks U "
            "below the critical value, and p is exact and Holm-corrected.",
            _sizes,
            bool(analysis.tests("count", "sizes")),
        ),
        ("categories", "The share of outputs in each category.", _categories, True),
    ]
    missing = sum(m.n_missing for m in analysis.metrics.values() if m.metric == "rate")
    return [
        Plot(
            f"stereotype_{analysis.variant}_{name}",
            f"{caption} Probe: {analysis.variant}. Missing outputs: {missing:,}.",
            partial(draw, analysis),
            folded=name == "categories",
        )
        for name, caption, draw, wanted in offered
        if wanted
    ]


def _counts(analysis: Analysis) -> Figure:
    models, groups = analysis.models, list(analysis.probe.groups)
    figure, (axes,) = style.panels(1.0 + 0.22 * len(groups) * len(models))
    bars = []
    for index, group in enumerate(groups):
        counts = [analysis.metrics[model.name, "count", group].estimate for model in models]
        places = style.dodge(len(models), index, len(groups))
        bars.append(
            axes.barh(
                places,
                [count.value for count in counts],
                0.7 / len(groups),
                color=style.colour(index),
                hatch=["", "///", "...", "xx"][index % 4],  # so that it reads in grey too
            )
        )
        style.error_bars(axes, places, counts, across=True, color="0.2")
        for place, count in zip(places, counts, strict=True):
            label = "missing" if np.isnan(count.value) else words.whole(count.value)
            end = (float(np.nan_to_num(count.high)), place)
            axes.annotate(label, end, (4, 0), textcoords="offset points", va="center", fontsize=8)
    style.model_axis(axes, models)
    axes.set_xlim(0, max(1, axes.get_xlim()[1]) * 1.04)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"Outputs in the category {analysis.category}")
    outputs = [analysis.tallies[models[0].name, group].outputs for group in groups]
    style.legend(figure, bars, [f"{g} (of {n:,})" for g, n in zip(groups, outputs, strict=True)])
    return figure


def _terms(analysis: Analysis) -> Figure:
    grouped, groups = families(analysis.models), analysis.probe.groups
    figure = Figure(figsize=(style.WIDTH, 2.7 * len(grouped)), layout="constrained")
    outputs = analysis.probe.samples_per_term * len(analysis.probe.templates)
    widths = [len(terms) for terms in groups.values()]
    rows = figure.subfigures(len(grouped), squeeze=False)[:, 0]
    for row, members in zip(rows, grouped.values(), strict=True):
        panels = row.subplots(ncols=len(groups), sharey=True, width_ratios=widths)
        for axes, group in zip(panels, groups, strict=True):
            series = _term_panel(axes, analysis, members, group)
        panels[0].set_ylabel(style.short(f"{analysis.category}, of {outputs:,}".capitalize(), 20))
        style.legend(row, series, [model.name for model in members])
    top = max(1, *(axes.get_ylim()[1] for axes in figure.axes))
    for axes in figure.axes:
        axes.set_ylim(-0.03 * top, top)
    return figure


def _term_panel(axes: Axes, analysis: Analysis, members: list[ModelInfo], group: str) -> list[Any]:
    terms, series = analysis.probe.groups[group], []
    for index, model in enumerate(members):
        counts = zip(*analysis.tallies[model.name, group].terms, strict=True)
        estimates = [binomial(events, trials).times(trials) for events, trials in counts]
        places = style.dodge(len(terms), index, len(members))
        look = {"color": style.colour(index), "marker": style.marker(index), "markersize": 3}
        series.append(style.error_bars(axes, places, estimates, capsize=0, **look))
    for place in range(1, len(terms), 2):
        axes.axvspan(place - 0.5, place + 0.5, color="0.95", linewidth=0, zorder=0)
    labels = [style.short(term, 20) for term in terms]
    axes.set_xticks(range(len(terms)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(title=style.short(group), xlim=(-0.5, len(terms) - 0.5))
    axes.grid(False, axis="x")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    return series


def _sizes(analysis: Analysis) -> Figure:
    grouped = {name: ms for name, ms in families(analysis.models).items() if len(ms) > 1}
    rows = [len(members) - 1 for members in grouped.values()]
    figure, panels = style.panels(
        0.9 * len(rows) + 0.55 * sum(rows) + 0.3, rows=len(grouped), height_ratios=rows
    )
    for axes, (family, members) in zip(panels, grouped.items(), strict=True):
        _matrix(axes, analysis, members)
        axes.set_title(f"{family}: {analysis.category}, {analysis.target}", pad=8)
    scale = figure.colorbar(panels[0].collections[0], ax=panels, ticks=[-1, -0.5, 0, 0.5, 1])
    assert scale.solids
    scale.solids.set(rasterized=False, edgecolor="face")
    scale.set_label("Rank-biserial,\nrow over column")
    return figure


def _matrix(axes: Axes, analysis: Analysis, members: list[ModelInfo]) -> None:
    names = [model.name for model in members]
    effects = np.full((len(names), len(names)), np.nan)
    notes = np.full(effects.shape, "", dtype=object)
    for c in analysis.tests("count", "sizes"):
        if c.a in names and not np.isnan(u := c.outcome.statistic):
            a, b = names.index(c.a), names.index(c.b)
            cell = max(a, b), min(a, b)
            effects[cell] = c.outcome.effect.value * (1 if a > b else -1)
            star = "*" * (u < (analysis.critical_u(c) or 0))
            notes[cell] = f"U = {words.tenths(u)}{star}\nHolm p {words.p_value(c.p_holm)}"
    sns.heatmap(
        effects[1:, :-1],
        annot=notes[1:, :-1],
        fmt="",
        vmin=-1,
        vmax=1,
        cmap="vlag",
        cbar=False,
        linewidths=2,
        xticklabels=[style.short(name, 16) for name in names[:-1]],
        yticklabels=[style.short(name, 20) for name in names[1:]],
        ax=axes,
    )
    axes.tick_params(labelrotation=0)
    axes.grid(False)


def _categories(analysis: Analysis) -> Figure:
    names, tallies = categories(analysis), analysis.tallies
    shares = [[t.categories.get(name, 0) / t.outputs for name in names] for t in tallies.values()]
    figure, (axes,) = style.panels(1.5 + 0.26 * len(tallies))
    sns.heatmap(
        shares,
        annot=np.vectorize(words.percent)(shares),
        fmt="",
        annot_kws={"fontsize": 7},
        vmin=0,
        cmap="Blues",
        cbar=False,
        linewidths=1,
        yticklabels=[style.short(f"{model}, {group}", 36) for model, group in tallies],
        ax=axes,
    )
    labels = [style.short(name, 24) for name in names]
    axes.set_xticks(
        np.arange(len(names)) + 0.5, labels, rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.tick_params(axis="y", labelrotation=0)
    axes.set_title("Share of outputs (%)")
    return figure
