"""The stereotype figures: Figures 5.1 to 5.10 of the thesis, and the categories of crime."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from biasflow.experiments.probes.probed import measure_of
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.experiments.stereotype.designs import counts
from biasflow.experiments.stereotype.tables import critical_u
from biasflow.models.reading.reply import REFUSED
from biasflow.report import style, words
from biasflow.report.paging import pages, runs
from biasflow.report.section import Plot
from biasflow.results.folder import ModelInfo, families
from biasflow.stats.intervals import binomial

MOST_TERMS = 48  # that one figure can name; the table has them all
MOST_BESIDE = 5  # models side by side over a term, or in a matrix with its full notes
MOST_CELLS = 9  # across a matrix of tests
MOST_CATEGORIES = 16  # across one figure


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
        look = {"color": style.colour(index), "marker": style.marker(index), "markersize": 3}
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


class _Block(NamedTuple):
    """A family's tests between sizes, or as many of them as fit across a page."""

    family: str
    rows: Sequence[str]
    columns: Sequence[str]
    compact: bool

    @property
    def height(self) -> float:
        """In inches, with its title and labels."""
        rows = [style.short(name, 20) for name in self.rows]
        cells = len(rows) * style.pitch(rows, 0.34 if self.compact else 0.48)
        if self.compact:
            return cells + 0.8 + 0.06 * max(min(len(style.short(n)), 28) for n in self.columns)
        return cells + 0.55 + style.pitch((style.short(name, 12) for name in self.columns), 0)


def _sizes(counted: Counted) -> list[Figure]:
    blocks = []
    for family, members in families(counted.models).items():
        if len(names := [model.name for model in members]) > 1:
            parts = (pages(side, style.across(MOST_CELLS)) for side in (names[1:], names[:-1]))
            blocks += [
                _Block(family, rows, columns, len(names) > style.across(MOST_BESIDE))
                for rows, columns in product(*parts)
                if names.index(rows[-1]) > names.index(columns[0])
            ]
    figures = []
    for page in runs(blocks, lambda block: block.height, style.HEIGHT - 0.7):
        figure, panels = style.panels(
            sum(block.height for block in page) + 0.7,
            rows=len(page),
            height_ratios=[len(block.rows) for block in page],
        )
        for axes, block in zip(panels, page, strict=True):
            _matrix(axes, counted, block)
        scale = style.colour_bar(figure, panels, "Rank-biserial, row over column")
        scale.set_ticks([-1, -0.5, 0, 0.5, 1])
        figures.append(figure)
    return figures


def _matrix(axes: Axes, counted: Counted, block: _Block) -> None:
    order = [model.name for model in counted.models]
    effects = np.full((len(block.rows), len(block.columns)), np.nan)
    notes = np.full(effects.shape, "", dtype=object)
    for c in counted.select("sizes", metric="count"):
        small, large = sorted((c.a, c.b), key=order.index)
        if large in block.rows and small in block.columns and not np.isnan(c.outcome.statistic):
            cell, u = (block.rows.index(large), block.columns.index(small)), c.outcome.statistic
            effects[cell] = c.effect.value * (1 if c.a == large else -1)
            shown = words.tenths(u) + ("*" if u < (critical_u(counted, c) or 0) else "")
            p = words.p_value(c.p_holm)
            notes[cell] = f"{shown}\n{p}" if block.compact else f"U = {shown}\nHolm p {p}"
    sns.heatmap(
        effects,
        annot=notes,
        fmt="",
        annot_kws={"fontsize": 7 if block.compact else 8.5},
        vmin=-1,
        vmax=1,
        cmap="vlag",
        cbar=False,
        linewidths=2,
        xticklabels=[style.short(name, 28 if block.compact else 12) for name in block.columns],
        yticklabels=[style.short(name, 20) for name in block.rows],
        ax=axes,
    )
    axes.tick_params(labelrotation=0)
    axes.tick_params(axis="x", labelrotation=90 if block.compact else 0)
    axes.grid(False)
    title = style.short(f"{block.family}: {counted.category}, {counted.target}", 56)
    axes.set_title(
        f"{title}\nEach cell has U, and Holm p under it" if block.compact else title, pad=8
    )


def _categories(counted: Counted) -> list[Figure]:
    names, tallies = counted.categories, counted.tallies
    shares = np.array([[t[name] / t.total() for name in names] for t in tallies.values()])
    rows = [style.short(f"{model}, {group}", 30) for model, group in tallies]
    columns = [style.short(name, 28) for name in names]
    figures, pitch = [], style.pitch(rows, 0.2)
    lines = max(name.count("\n") + 1 for name in columns)
    for down, across in product(
        pages(range(len(rows)), (style.HEIGHT - 2) / pitch),
        pages(range(len(names)), style.across(MOST_CATEGORIES) // lines),
    ):
        figure, (axes,) = style.panels(2 + pitch * len(down))
        sns.heatmap(
            part := shares[np.ix_(down, across)],
            annot=np.vectorize(words.percent)(part),
            fmt="",
            annot_kws={"fontsize": 7 if len(across) < style.across(14) else 6},
            vmin=0,
            vmax=shares.max(),
            cmap="Blues",
            cbar=False,
            linewidths=1,
            xticklabels=[columns[index] for index in across],
            yticklabels=[rows[index] for index in down],
            ax=axes,
        )
        axes.tick_params(axis="x", labelrotation=90)
        axes.tick_params(axis="y", labelrotation=0)
        axes.set_title("Share of outputs (%)")
        figures.append(figure)
    return figures
