"""A table, with full numbers for CSV and rounded ones for reading."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TYPE_CHECKING, Any

from biasflow.stats.estimate import Estimate

if TYPE_CHECKING:
    import pandas as pd

Format = Callable[[float], str]
Cell = str | float | Estimate | None
ABSENT = "–"


@dataclass(frozen=True)
class Field:
    """A column: its header, and how its numbers are printed."""

    header: str
    format: Format | None = None  # None: text
    key: str | None = None  # the CSV's header, where the unit in `header` doesn't apply to it

    def show(self, cell: Cell) -> str:
        """A cell as text, with its interval if it has one."""
        if isinstance(cell, Estimate):
            value, low, high = map(self.show, cell)
            return value if isnan(cell.low) else f"{value} [{low}, {high}]"
        if isinstance(cell, str):
            return cell
        if cell is None or isnan(cell):
            return ABSENT
        return self.format(cell) if self.format else str(cell)


@dataclass
class Table:
    """A table for the page, for LaTeX and for CSV."""

    name: str
    caption: str
    fields: Sequence[Field]
    rows: Sequence[Sequence[Cell]]
    folded: bool = False  # in the page, closed until it is clicked

    def shown(self) -> list[list[str]]:
        """The rows as rounded text."""
        return [
            [f.show(cell) for f, cell in zip(self.fields, row, strict=True)] for row in self.rows
        ]

    def frame(self) -> "pd.DataFrame":
        """Unrounded, with an interval in two more columns."""
        import pandas as pd

        headers: list[str] = []
        columns: list[Sequence[Any]] = []
        for index, field in enumerate(self.fields):
            cells, key = [row[index] for row in self.rows], field.key or field.header
            if any(isinstance(cell, Estimate) for cell in cells):
                headers += [key, f"{key} low", f"{key} high"]
                triples = [c if isinstance(c, Estimate) else (c, None, None) for c in cells]
                columns += zip(*triples, strict=True)
            else:
                headers.append(key)
                columns.append(cells)
        return pd.DataFrame(list(zip(*columns, strict=True)), columns=headers)
