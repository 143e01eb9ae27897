"""The stereotype figures: Figures 5.1 to 5.10 of the thesis, and the categories of crime."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from biasflow.experiments.probes.probed import measure_of
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.experiments.stereotype.designs import counts
from biasflow.experiments.stereotype.tables import critical_u
from biasflow.models.reading.reply import REFUSED
from biasflow.report import style, words
from biasflow.report.heat import Heat, heat_maps
from biasflow.report.paging import pages
from biasflow.report.section import Plot
from biasflow.results.folder import ModelInfo, families
from biasflow.stats.intervals import binomial

MOST_TERMS = 48  # that one figure can name; the table has them all
MOST_BESIDE = 5  # models side by side over a term


def plots(counted: Counted) -> list[Plot]:
    """The figures that suit a probe's groups and the study's models."""
    category, terms = counted.category, sum(map(len, counted.probe.groups.values()))
    offered = [
        ("counts", f"Outputs in the category {category}, by group.", _counts, True),
        (
            "terms",
            f"Outputs in the category {category} for each term, with exact binomial intervals.",
            _terms,
            len(counted.probe.groups) < terms <= MOST_TERMS,
        ),
        (
            "sizes",
            f"Chetnani's (2023) Mann-Whitney test between sizes, for the group {counted.target}. "
            "It ranks tenths of the outputs, so it speaks of these terms alone. A star marks U "
            "below the critical value, and p is exact and Holm-corrected.",
            _sizes,
            bool(counted.select("sizes", metric="count")),
        ),
        ("categories", "The share of outputs in each category.", _categories, True),
    ]
    missing = sum(m.n_missing for m in counted.metrics.values() if m.metric == "rate")
    return [
        Plot(
            name,
            f"{caption} Missing outputs: {missing:,}.{counted.caveat}",
            partial(draw, counted),
            folded=name == "categories",
        )
        for name, caption, draw, wanted in offered
        if wanted
    ]


def _counts(counted: Counted) -> list[Figure]:
    groups = list(counted.probe.groups)
    margin = 0.8 + style.legend_height([f"{group} (of 1,000)" for group in groups])
    parts = style.model_pages(counted.models, margin, 0.17 * len(groups))
    figures = [_counts_page(counted, groups, *part) for part in parts]
    style.same_scale([figure.axes[0] for figure in figures], "x")
    return figures


def _counts_page(
    counted: Counted, groups: list[str], models: Sequence[ModelInfo], height: float
) -> Figure:
    figure, (axes,) = style.panels(height)
    bars = []
    for index, group in enumerate(groups):
        totals = [counted.get(model.name, "count", group) for model in models]
        places = style.dodge(len(models), index, len(groups))
        bars.append(
            axes.barh(
                places,
                [count.value for count in totals],
                0.7 / len(groups),
                color=style.colour(index),
                hatch=["", "///", "...", "xx"][index % 4],  # so that it reads in grey too
            )
        )
        style.error_bars(axes, places, totals, across=True, color="0.2")
        for place, count, model in zip(places, totals, models, strict=True):
            label = _count_label(counted, model.name, group)
            end = (float(np.nan_to_num(count.high)), place)
            axes.annotate(label, end, (4, 0), textcoords="offset points", va="center", fontsize=8)
    style.model_axis(axes, models)
    axes.set_xlim(0, max(1, axes.get_xlim()[1]) * 1.04)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel(style.short(f"Outputs in the category {counted.category}", 56))
    outputs = [counted.tallies[models[0].name, group].total() for group in groups]
    style.legend(figure, bars, [f"{g} (of {n:,})" for g, n in zip(groups, outputs, strict=True)])
    return figure


def _count_label(counted: Counted, model: str, group: str) -> str:
    count = counted.metrics[model, "count", group]
    if np.isnan(count.estimate.value):
        return "missing"
    label = words.whole(count.estimate.value)
    if count.n_missing:
        label += f" of {count.n:,}"
    refused = counted.replies[model, group][REFUSED]
    return f"{label}; {refused:,} refused" if refused else label


def _strips(models: Sequence[ModelInfo]) -> list[Sequence[ModelInfo]]:
    """The models that share a row of panels: a family, a part of one, or those that have none."""
    grouped = list(families(models).values())
    if len(grouped) > 3:
        single = [members[0] for members in grouped if len(members) == 1]
        grouped = [members for members in grouped if len(members) > 1] + (
            [single] if single else []
        )
    return [strip for members in grouped for strip in pages(members, MOST_BESIDE)]


def _terms(counted: Counted) -> list[Figure]:
    strips, groups, figures = _strips(counted.models), counted.probe.groups, []
    outputs = counted.probe.samples_per_term * len(counted.probe.templates)
    widths = [len(terms) for terms in groups.values()]
    longest = max(len(style.short(term, 40)) for terms in groups.values() for term in terms)
    height = 1.85 + 0.05 * min(longest, 40)
    height += max(style.legend_height([model.name for model in strip]) for strip in strips)
    for page in pages(strips, style.HEIGHT / height):
        figure = style.blank(height * len(page))
        rows = figure.subfigures(len(page), squeeze=False)[:, 0]
        for row, members in zip(rows, page, strict=True):
            panels = row.subplots(ncols=len(groups), sharey=True, width_ratios=widths)
            for axes, group in zip(panels, groups, strict=True):
                series = _term_panel(axes, counted, members, group)
            label = f"{counted.category}, of {outputs:,}".capitalize()
            panels[0].set_ylabel(style.short(label, 20))
            style.legend(row, series, [model.name for model in members])
        figures.append(figure)
    every = [axes for figure in figures for axes in figure.axes]
    top = max(1, *(axes.get_ylim()[1] for axes in every))
    for axes in every:
        axes.set_ylim(-0.03 * top, top)
    return figures


def _term_panel(
    axes: Axes, counted: Counted, members: Sequence[ModelInfo], group: str
) -> list[Any]:
    terms, series = counted.probe.groups[group], []
    for index, model in enumerate(members):
        rows = counted.design.rows(model.name, {"group": group})
        by_term = zip(*counts(rows, measure_of(counted.category), "term"), strict=True)
        estimates = [binomial(events, trials).times(trials) for events, trials in by_term]
        places = style.dodge(len(terms), index, len(members))
        look = style.series(index) | {"markersize": 3}
        series.append(style.error_bars(axes, places, estimates, capsize=0, **look))
    for place in range(1, len(terms), 2):
        axes.axvspan(place - 0.5, place + 0.5, color="0.95", linewidth=0, zorder=0)
    labels = [style.short(term, 20) for term in terms]
    every = sum(map(len, counted.probe.groups.values()))
    look = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    if every > MOST_TERMS / 2 or "\n" in "".join(labels):
        labels, look = [style.short(term, 40) for term in terms], {"rotation": 90, "fontsize": 7}
    axes.set_xticks(range(len(terms)), labels, **look)
    title = style.short(group, max(8, min(28, 60 * len(terms) // every)))
    axes.set(title=title, xlim=(-0.5, len(terms) - 0.5))
    axes.grid(False, axis="x")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    return series


def _sizes(counted: Counted) -> list[Figure]:
    claims = {frozenset(claim.models): claim for claim in counted.select("sizes", metric="count")}
    tables = []
    for family, members in families(counted.models).items():
        names = [model.name for model in members]
        effects = pd.DataFrame(np.nan, names[1:], names[:-1])
        notes = pd.DataFrame("", names[1:], names[:-1])
        for small, large in combinations(names, 2):
            if (claim := claims[frozenset((small, large))]).tested:
                u, sign = claim.outcome.statistic, 1 if claim.a == large else -1
                star = "*" if u < (critical_u(counted, claim) or 0) else ""
                effects.loc[large, small] = sign * claim.effect.value
                notes.loc[large, small] = (
                    f"U {words.tenths(u)}{star}\np {words.p_value(claim.p_holm)}"
                )
        if len(names) > 1:
            title = f"{family}: {counted.category}, {counted.target}"
            tables.append(Heat(title, names[1:], names[:-1], effects, notes))
    return heat_maps(tables, "vlag", (-1, 1), "Rank-biserial, row over column")


def _categories(counted: Counted) -> list[Figure]:
    names, tallies = counted.categories, counted.tallies
    shares = np.array(
        [[tally[name] / tally.total() for name in names] for tally in tallies.values()]
    )
    rows = [f"{model}, {group}" for model, group in tallies]
    table = Heat("Share of outputs (%)", rows, names, shares, np.vectorize(words.percent)(shares))
    return heat_maps([table], "Blues", (0, shares.max()))
