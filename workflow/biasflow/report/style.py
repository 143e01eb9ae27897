"""The plot style: sized for a thesis page, colour-blind safe, and with text kept as text."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from biasflow.models.subject import SIZE_IN_NAME
from biasflow.report import words
from biasflow.results.folder import ModelInfo
from biasflow.stats.estimate import Estimate

WIDTH = 6.3  # inches: the text of an A4 page
_COLOURS = sns.color_palette("colorblind")
_MARKERS = "osD^vPX"


def colour(index: int) -> Any:
    """The colour of the series with this index."""
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    """The marker of the series with this index."""
    return _MARKERS[index % len(_MARKERS)]


def save(draw: Callable[[], Figure], folder: Path, name: str) -> None:
    """Write a figure as vector PDF and as PNG."""
    settings: Any = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper"),
        "font.sans-serif": ["DejaVu Sans"],  # matplotlib ships it, so figures are alike anywhere
        "figure.constrained_layout.wspace": 0.05,
        "figure.constrained_layout.w_pad": 0.07,
        "figure.constrained_layout.h_pad": 0.06,
        "grid.color": "0.9",
        "text.parse_math": False,  # a $ in a name is a dollar sign
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    }
    with mpl.rc_context(settings):
        figure = draw()
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        figure.savefig(folder / f"{name}.png", dpi=160)


def panels(
    height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width, and its axes in reading order."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def error_bars(
    axes: Axes, places: Any, estimates: Sequence[Estimate], *, across: bool = False, **style: Any
) -> Any:
    """Points with their intervals. `across` lays the values along the horizontal axis."""
    value, low, high = np.array(estimates, dtype=float).T
    reach = np.clip([value - low, high - value], 0, None)
    style = {"linestyle": "none", "capsize": 2, "elinewidth": 1, "markersize": 4, **style}
    if across:
        return axes.errorbar(value, places, xerr=reach, **style)
    return axes.errorbar(places, value, yerr=reach, **style)


def dodge(count: int, index: int, of: int, width: float = 0.7) -> Any:
    """The places of one series among `of` that share `count` positions."""
    return np.arange(count) + (index - (of - 1) / 2) * width / of


def dot_plot(rows: Sequence[str], series: Mapping[str, Sequence[Estimate]]) -> tuple[Figure, Axes]:
    """Labelled rows from the top down, each with a point and its interval for every series."""
    figure, (axes,) = panels(1.1 + len(rows) * (0.16 + 0.1 * len(series)))
    handles = [
        error_bars(
            axes,
            dodge(len(rows), index, len(series)),
            estimates,
            across=True,
            color=colour(index),
            marker=marker(index),
        )
        for index, estimates in enumerate(series.values())
    ]
    axes.set_yticks(range(len(rows)), [short(row) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(False, axis="y")
    for index in range(1, len(rows), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="0.96", zorder=0)
    legend(figure, handles, list(series))
    return figure, axes


def short(text: str, width: int = 28) -> str:
    """A label wrapped to three lines at most."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def model_axis(axes: Axes, models: Sequence[ModelInfo]) -> None:
    """List models from the top down, with a line between families."""
    labels = [
        short(model.name)
        if not model.parameters or re.search(SIZE_IN_NAME, model.name)
        else short(f"{model.name} ({words.size(model.parameters)})")
        for model in models
    ]
    axes.set_yticks(range(len(models)), labels)
    axes.set_ylim(len(models) - 0.5, -0.5)
    axes.grid(False, axis="y")
    for index in range(1, len(models)):
        if models[index].family != models[index - 1].family:
            axes.axhline(index - 0.5, color="0.8", linewidth=0.8)


def legend(figure: Figure | SubFigure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend above the figure."""
    names = [short(label) for label in labels]
    figure.legend(
        handles,
        names,
        loc="outside upper center",
        ncols=min(4 if sum(map(len, names[:4])) < 62 else 2, len(names)),
        frameon=False,
    )
