"""The heat map: a table of coloured cells, each with its text, over as many pages as it needs."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

from biasflow.report import style
from biasflow.report.paging import pages, runs

_ROOM = 96  # characters across a page, at the cells' size of font
_FEW_COLUMNS = 5  # whose labels fit unturned


class Heat(NamedTuple):
    """One table. `colours` and `notes` have a row for each of `rows`, and NaN is left blank."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    colours: Any
    notes: Any

    @property
    def row_labels(self) -> list[str]:
        """As they are drawn."""
        return [style.short(row, 30) for row in self.rows]

    @property
    def turned(self) -> bool:
        """Whether the columns' labels stand upright."""
        return len(self.columns) > style.across(_FEW_COLUMNS)

    @property
    def column_labels(self) -> list[str]:
        """As they are drawn."""
        return [style.short(column, 28 if self.turned else 12) for column in self.columns]

    @property
    def pitch(self) -> float:
        """The height of a row, in inches."""
        return style.pitch([*self.row_labels, *map(str, np.ravel(self.notes))], 0.22)

    @property
    def frame(self) -> float:
        """The height of its title and labels."""
        labels = self.column_labels
        if self.turned:
            return 0.5 + 0.065 * max(len(line) for label in labels for line in label.split("\n"))
        return 0.45 + style.pitch(labels, 0)

    def parts(self, room: float) -> list["Heat"]:
        """As much as fits a page, each. A part with no colour is left out, unless all are."""
        widest = max(len(line) for note in np.ravel(self.notes) for line in f"{note}".split("\n"))
        lines = max(label.count("\n") + 1 for label in self.column_labels) if self.turned else 1
        across = style.across(_ROOM // max(widest + 2, 6)) // lines
        parts = [
            Heat(
                self.title,
                [self.rows[index] for index in down],
                [self.columns[index] for index in along],
                np.array(self.colours, float)[np.ix_(down, along)],
                np.array(self.notes, object)[np.ix_(down, along)],
            )
            for down, along in product(
                pages(range(len(self.rows)), (room - self.frame) / self.pitch),
                pages(range(len(self.columns)), across),
            )
        ]
        return [part for part in parts if not np.isnan(part.colours).all()] or parts[:1]


def heat_maps(tables: Sequence[Heat], colour_map: str, label: str = "") -> list[Figure]:
    """The tables, one under the other. With a `label`, the colours are of differences, and each
    page has their scale.
    """
    reach = max(np.abs(np.nan_to_num(table.colours)).max() for table in tables) or 1
    margin, figures = 0.7 if label else 0.1, []
    room = style.HEIGHT - margin

    def height(table: Heat) -> float:
        return table.frame + table.pitch * len(table.rows)

    for page in runs((part for table in tables for part in table.parts(room)), height, room):
        counts = [len(table.rows) for table in page]
        total = min(style.HEIGHT, margin + sum(map(height, page)))
        figure, panels = style.panels(total, len(page), height_ratios=counts)
        for axes, table in zip(panels, page, strict=True):
            sns.heatmap(
                table.colours,
                annot=table.notes,
                fmt="",
                annot_kws={"fontsize": 7 if table.turned else 8.5},
                vmin=-reach if label else 0,
                vmax=reach,
                cmap=colour_map,
                cbar=False,
                linewidths=1,
                xticklabels=table.column_labels,
                yticklabels=table.row_labels,
                ax=axes,
            )
            axes.tick_params(labelrotation=0)
            axes.tick_params(axis="x", labelrotation=90 if table.turned else 0)
            axes.grid(False)
            axes.set_title(style.short(table.title, 56))
        if label:
            place: Any = {"ax": panels, "location": "bottom", "aspect": 40, "pad": 0.02}
            scale = figure.colorbar(panels[0].collections[0], label=label, **place)
            assert scale.solids
            scale.solids.set(rasterized=False, edgecolor="face")
        figures.append(figure)
    return figures
