"""The dot plot: estimates for some rows, such as categories, from each of some models."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biasflow.report import style
from biasflow.report.paging import pages
from biasflow.results.folder import ModelInfo
from biasflow.stats.estimate import Estimate

Series = Mapping[str, Sequence[Estimate]]  # by model, an estimate for each row
_MOST_IN_A_ROW = 5  # models
_PANELS_ACROSS = 4
_MARK: dict[str, Any] = {"color": "0.2", "linewidth": 1.2}


def dot_plot(
    rows: Sequence[str], series: Series, label: str, marks: Sequence[float], *, dashed: bool
) -> list[Figure]:
    """`marks` has a value to mark in each row. Too many models to tell apart get a line each."""
    draw = _by_row if len(series) <= _MOST_IN_A_ROW else _by_model
    figures = draw(rows, series, marks, "--" if dashed else "-")
    style.same_scale([axes for figure in figures for axes in figure.axes], "x")
    for figure in figures:
        figure.supxlabel(label, fontsize="medium")
    return figures


def _by_row(rows: Sequence[str], series: Series, marks: Sequence[float], line: Any) -> list[Figure]:
    figures, labels = [], [style.short(row) for row in rows]
    pitch = style.pitch(labels, 0.14 + 0.09 * len(series))
    margin = 0.9 + style.legend_height(list(series))
    for part in pages(range(len(rows)), (style.HEIGHT - margin) / pitch):
        figure, (axes,) = style.panels(margin + pitch * len(part))
        handles = [
            style.error_bars(
                axes,
                style.dodge(len(part), index, len(series)),
                [estimates[row] for row in part],
                across=True,
                **style.series(index),
            )
            for index, estimates in enumerate(series.values())
        ]
        for place, row in enumerate(part):
            axes.vlines(marks[row], place - 0.5, place + 0.5, linestyle=line, **_MARK)
        _label_rows(axes, [labels[row] for row in part])
        style.legend(figure, handles, list(series))
        figures.append(figure)
    return figures


def _by_model(
    rows: Sequence[str], series: Series, marks: Sequence[float], line: Any
) -> list[Figure]:
    labels = {name: style.short(name) for name in series}
    titles = [style.short(row, 14) for row in rows]
    pitch, margin = style.pitch(labels.values(), 0.16), 0.4 + style.pitch(titles, 0)
    figures, room = [], style.HEIGHT - 0.3
    strips = pages(range(len(rows)), style.across(_PANELS_ACROSS))
    for models in pages(list(series), (room - margin) / pitch):
        height = margin + pitch * len(models)
        for page in pages(strips, room / height):
            figure, _ = style.panels(0.3 + height * len(page), len(page), len(strips[0]))
            for strip, panels in zip(page, pages(figure.axes, len(strips[0])), strict=True):
                for row, axes in zip(strip, panels, strict=False):
                    estimates = [series[name][row] for name in models]
                    look = {"color": style.colour(0), "marker": "o", "markersize": 3}
                    style.error_bars(axes, range(len(models)), estimates, across=True, **look)
                    axes.axvline(marks[row], linestyle=line, **_MARK)
                    axes.set_title(titles[row])
                    _label_rows(axes, [labels[name] for name in models])
                    axes.tick_params(labelleft=row == strip[0])
                for axes in panels[len(strip) :]:
                    axes.remove()
            figures.append(figure)
    return figures


def model_panels(models: Sequence[ModelInfo], panels: Mapping[str, Series]) -> list[Figure]:
    """The models from the top down, in panels with scales of their own, from zero.

    By its label, each panel has some named series, with an estimate for each model.
    """
    figures, names = [], list(next(iter(panels.values())))
    for part, height in style.model_pages(models, 1.2, 0.06 + 0.11 * len(names)):
        figure, drawn = style.panels(height, columns=len(panels), sharey=True)
        for axes, (label, series) in zip(drawn, panels.items(), strict=True):
            handles = [
                style.error_bars(
                    axes,
                    style.dodge(len(part), index, len(names)),
                    [estimates[models.index(model)] for model in part],
                    across=True,
                    **style.series(index),
                )
                for index, estimates in enumerate(series.values())
            ]
            style.model_axis(axes, part)
            axes.set(xlabel=style.short(label, 48 // len(panels)), xlim=(0, None))
        if len(names) > 1:
            style.legend(figure, handles, names)
        figures.append(figure)
    for same in zip(*(figure.axes for figure in figures), strict=True):
        style.same_scale(same, "x")
    return figures


def _label_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(False, axis="y")
    for index in range(1, len(labels), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="0.96", zorder=0)
