"""The specification curve: sorted results above, and the choices behind each one below."""

from typing import Any

from matplotlib.figure import Figure

from biasflow.report import style
from biasflow.report.forest import BAND, ZERO
from biasflow.report.sweep.robustness import Robustness

MOST_ROWS = 24  # of values, under the curve; the table has them all


def curve(found: Robustness) -> Figure:
    """Each specification has a column."""
    display = found.display
    points = sorted(found.points, key=lambda point: point.effect.value)
    rows = [
        (key, value)
        for key, values in found.levels.items()
        for value in dict.fromkeys([*values, *(point.values[key] for point in points)])
    ]
    hidden, rows = max(0, len(rows) - MOST_ROWS), rows[:MOST_ROWS]
    labels = [style.short(f"{_short_key(key, found)}: {value}"[:68], 36) for key, value in rows]
    lower = min(4.6, style.pitch(labels or [""], 0.2) * max(1, len(rows)))
    figure, (top, bottom) = style.panels(3.3 + lower, 2, sharex=True, height_ratios=[2.2, lower])
    size = 5 if len(points) < 40 else 2.5
    handles: dict[str, Any] = {}
    for place, point in enumerate(points):
        name = "Primary" if point.primary else "Other"
        look = {"color": style.colour(3 * point.primary), "marker": "oD"[point.primary]}
        handles[name] = style.error_bars(
            top, [place], [display.drawn(point.effect)], markersize=size, capsize=0, **look
        )
        chosen = [row for row, (key, value) in enumerate(rows) if point.values[key] == value]
        bottom.plot([place] * len(chosen), chosen, linestyle="none", markersize=size, **look)
    top.axhline(display.at(0), **ZERO)
    handles["Mean"] = top.axhline(display.at(found.mean.value), linestyle=":", **ZERO)
    for place, margin in enumerate(point.margin for point in points):
        if margin:
            band = [place - 0.6, place + 0.6], display.at(-margin), display.at(margin)
            handles["Margin"] = top.fill_between(*band, **BAND)
    style.same_scale([top], "y", display)
    top.set_ylabel(display.label.capitalize())
    figure.supxlabel(style.short(found.title, 70), fontsize="medium")
    bottom.set_yticks(range(len(rows)), labels)
    bottom.set(ylim=(max(1, len(rows)) - 0.5, -0.5), xlim=(-0.6, len(points) - 0.4), xticks=[])
    not_shown = f"; {hidden} values are not shown" if hidden else ""
    bottom.set_xlabel(f"Specifications, sorted{not_shown}")
    for row in range(1, len(rows)):
        if rows[row][0] != rows[row - 1][0]:
            bottom.axhline(row - 0.5, color="0.6", linewidth=0.8)
    style.legend(figure, list(handles.values()), list(handles))
    return figure


def _short_key(key: str, found: Robustness) -> str:
    """A key's last part, if that tells it from the others."""
    last = key.rpartition(".")[2]
    return last if sum(other.rpartition(".")[2] == last for other in found.levels) == 1 else key
