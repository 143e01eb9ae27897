"""Tables that a spreadsheet may open."""

from typing import Any

import pandas as pd


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which no text is a formula: an apostrophe tells spreadsheets that a cell is text."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    safe = frame.map(guarded).rename(columns=guarded)
    return safe.to_csv(index=False, lineterminator="\n", float_format="%.15g")
