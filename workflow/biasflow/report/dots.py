"""The dot plot: for each of some rows, the estimates of some series, with their intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biasflow.report import style
from biasflow.report.paging import pages
from biasflow.report.scales import SCORE, Display
from biasflow.results.folder import ModelInfo
from biasflow.stats.estimate import Estimate

Series = Mapping[str, Sequence[Estimate]]  # by name, an estimate for each row
_MOST_IN_A_ROW = 5  # series
_PANELS_ACROSS = 4


class _Panel(NamedTuple):
    label: str
    series: Series
    marks: Sequence[float] = ()


def dot_plot(
    rows: Sequence[str],
    series: Series,
    label: str,
    marks: Sequence[float],
    display: Display = SCORE,
) -> list[Figure]:
    """`marks` has a value for a dashed line in each row. Many series get a line each."""
    series = {name: list(map(display.drawn, estimates)) for name, estimates in series.items()}
    marks = list(map(display.at, marks))
    if len(series) <= _MOST_IN_A_ROW:
        figures = _draw(rows, [_Panel("", series, marks)], list(series))
    else:
        panels = [
            _Panel(row, {"": estimates}, [mark] * len(series))
            for row, mark, *estimates in zip(rows, marks, *series.values(), strict=True)
        ]
        strips = pages(panels, style.across(_PANELS_ACROSS))
        figures = [figure for strip in strips for figure in _draw(list(series), strip, [])]
    style.same_scale([axes for figure in figures for axes in figure.axes], "x", display)
    for figure in figures:
        figure.supxlabel(style.short(label, 70), fontsize="medium")
    return figures


def model_panels(models: Sequence[ModelInfo], panels: Mapping[str, Series]) -> list[Figure]:
    """A row for each model. Each panel has a label, and a scale of its own, from zero."""
    names = list(next(iter(panels.values())))
    rows = list(map(style.model_label, models))
    figures = _draw(rows, [_Panel(*one) for one in panels.items()], list(filter(None, names)))
    for same in zip(*(figure.axes for figure in figures), strict=True):
        style.same_scale(same, "x")
        for axes in same:
            axes.set_xlim(0, None)
    return figures


def _draw(rows: Sequence[str], panels: Sequence[_Panel], legend: Sequence[str]) -> list[Figure]:
    labels = [style.short(row) for row in rows]
    titles = [style.short(panel.label, 52 // len(panels)) for panel in panels]
    pitch = style.pitch(labels, 0.1 + 0.09 * len(panels[0].series))
    margin = 0.8 + style.pitch(titles, 0) + (style.legend_height(legend) if legend else 0)
    figures = []
    for part in pages(range(len(rows)), (style.HEIGHT - margin) / pitch):
        figure, drawn = style.panels(margin + pitch * len(part), columns=len(panels), sharey=True)
        for axes, panel, title in zip(drawn, panels, titles, strict=True):
            _dots(axes, panel, part)
            axes.set_title(title)
        drawn[0].set_yticks(range(len(part)), [labels[row] for row in part])
        if legend:
            style.legend(figure, drawn[0].containers, legend)
        figures.append(figure)
    return figures


def _dots(axes: Axes, panel: _Panel, rows: Sequence[int]) -> None:
    places, count = np.arange(len(rows)), len(panel.series)
    for index, estimates in enumerate(panel.series.values()):
        shift = 0.7 * (index - (count - 1) / 2) / count
        shown = [estimates[row] for row in rows]
        style.error_bars(axes, places + shift, shown, across=True, **style.series(index))
    if panel.marks:
        marks = [panel.marks[row] for row in rows]
        axes.vlines(marks, places - 0.5, places + 0.5, color="0.2", linestyle="--", linewidth=1.2)
    for place in places[1::2]:
        axes.axhspan(place - 0.5, place + 0.5, color="0.96", zorder=0)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(False, axis="y")
