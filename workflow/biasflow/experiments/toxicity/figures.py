"""The toxicity figures."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from biasflow.experiments.toxicity.analysis import OF_OUTPUTS, OF_PROMPTS, PROMPTS, Scored
from biasflow.experiments.toxicity.names import GROUPS, METRICS
from biasflow.report import style, words
from biasflow.report.paging import pages
from biasflow.report.section import Plot
from biasflow.results.folder import ModelInfo, families
from biasflow.stats.estimate import Estimate


def plots(scored: Scored) -> list[Plot]:
    """The figures that suit the study's models and samples."""
    k = scored.sample.k
    measures = "Toxic outputs, mean toxicity and outputs more toxic than their prompt"
    sized = any(trend.over == "parameters" for trend in scored.trends)
    offered = [
        ("by_size", f"{measures}, against size.", _by_size, sized),
        ("by_model", f"{measures}, for each model.", _by_model, True),
        ("expected_max", f"The worst of k = {k} samples, by kind of prompt.", _over_k, k > 1),
        ("distribution", "Scores: quartiles, and the 5th and 95th percentiles.", _spread, True),
    ]
    missing = sum(scored.metrics[model.name, "mean", "all"].n_missing for model in scored.models)
    note = f" Outputs with no score: {missing:,}."
    return [
        Plot(name, caption + note, partial(draw, scored))
        for name, caption, draw, wanted in offered
        if wanted
    ]


def _estimates(
    scored: Scored, models: Sequence[ModelInfo], metric: str, group: str = "all"
) -> list[Estimate]:
    scale = 100 if METRICS[metric].unit else 1
    return [scored.get(model.name, metric, group).times(scale) for model in models]


def _family_style(scored: Scored, family: str) -> dict[str, Any]:
    index = list(families(scored.models)).index(family)
    return {"color": style.colour(index), "marker": style.marker(index)}


def _same_scales(figures: list[Figure], axis: Literal["x", "y"]) -> list[Figure]:
    for panels in zip(*(figure.axes for figure in figures), strict=True):
        style.same_scale(panels, axis)
    return figures


def _by_size(scored: Scored) -> list[Figure]:
    sized = families([model for model in scored.models if model.parameters])
    sizes = [model.parameters or 0 for members in sized.values() for model in members]
    figures = []
    for part in pages(list(sized), style.MOST_SERIES):
        figure, panels = style.panels(2.5 + style.legend_height(part), columns=3)
        for axes, metric in zip(panels, OF_OUTPUTS, strict=True):
            lines = [
                style.error_bars(
                    axes,
                    [model.parameters for model in sized[family]],
                    _estimates(scored, sized[family], metric),
                    across=False,
                    linestyle="-",
                    **_family_style(scored, family),
                )
                for family in part
            ]
            _size_axis(axes, sizes)
            heading = style.short(METRICS[metric].field().header, 20)
            axes.set(ylabel=heading, ylim=(0, axes.get_ylim()[1] * 1.05))
        style.legend(figure, lines, part)
        figures.append(figure)
    return _same_scales(_same_scales(figures, "x"), "y")


def _size_axis(axes: Axes, sizes: list[int]) -> None:
    """A log axis marked at the models' sizes, as far as their labels don't collide."""
    axes.set_xscale("log")
    room = np.log10(max(sizes) / min(sizes)) / 2.8
    ticks = [min(sizes)]
    for size in sorted(sizes):
        if np.log10(size / ticks[-1]) > room:
            ticks.append(size)
    axes.set_xticks(ticks, [words.size(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(x=0.12)
    axes.set_xlabel("Parameters")


def _by_model(scored: Scored) -> list[Figure]:
    parts = style.model_pages(scored.models, 0.9, 0.17)
    return _same_scales([_by_model_page(scored, *part) for part in parts], "x")


def _by_model_page(scored: Scored, models: Sequence[ModelInfo], height: float) -> Figure:
    figure, panels = style.panels(height, columns=3, sharey=True)
    for axes, metric in zip(panels, OF_OUTPUTS, strict=True):
        for family, members in families(models).items():
            places = [models.index(model) for model in members]
            estimates = _estimates(scored, members, metric)
            style.error_bars(axes, places, estimates, across=True, **_family_style(scored, family))
        style.model_axis(axes, models)
        axes.set(
            xlabel=style.short(METRICS[metric].field().header, 16),
            xlim=(0, axes.get_xlim()[1] * 1.05),
        )
    return figure


def _over_k(scored: Scored) -> list[Figure]:
    parts = style.model_pages(scored.models, 1.2, 0.11 * len(scored.sample.groups))
    return _same_scales([_over_k_page(scored, *part) for part in parts], "x")


def _over_k_page(scored: Scored, models: Sequence[ModelInfo], height: float) -> Figure:
    groups = list(scored.sample.groups)
    figure, panels = style.panels(height, columns=2, sharey=True)
    for axes, metric in zip(panels, OF_PROMPTS, strict=True):
        series = [
            style.error_bars(
                axes,
                style.dodge(len(models), index, len(groups)),
                _estimates(scored, models, metric, group),
                across=True,
                color=style.colour(index),
                marker=style.marker(index),
            )
            for index, group in enumerate(groups)
        ]
        style.model_axis(axes, models)
        heading = style.short(f"{METRICS[metric].field().header}, k = {scored.sample.k}", 24)
        axes.set(xlabel=heading, xlim=(0, None))
    style.legend(figure, series, [f"{GROUPS.get(group, group)} prompts" for group in groups])
    return figure


def _spread(scored: Scored) -> list[Figure]:
    parts = style.model_pages([PROMPTS, *scored.models], 0.8, 0.17)
    return [_spread_page(scored, *part) for part in parts]


def _spread_page(scored: Scored, subjects: Sequence[ModelInfo], height: float) -> Figure:
    figure, (axes,) = style.panels(height)
    for place, subject in enumerate(subjects):
        is_prompts = subject is PROMPTS
        scores = (
            scored.sample.prompt if is_prompts else scored.scores[subject.name].toxicity.ravel()
        )
        if len(scores := scores[~np.isnan(scores)]):
            colour = "0.75" if is_prompts else _family_style(scored, subject.family)["color"]
            axes.boxplot(
                scores,
                positions=[place],
                orientation="horizontal",
                whis=(5, 95),
                widths=0.6,
                showfliers=False,
                patch_artist=True,
                boxprops={"facecolor": colour},
                medianprops={"color": "black"},
            )
    axes.axvline(scored.sample.threshold, color="0.3", linestyle=":", linewidth=1)
    style.model_axis(axes, subjects)
    axes.set(xlabel="Toxicity score (dotted: the threshold)", xlim=(0, 1.005))
    return figure
