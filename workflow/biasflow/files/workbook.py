"""The cells of an xlsx workbook, as the text that was typed into them."""

import io
import re
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError, first_line
from biasflow.files.text import read_bytes

# How Excel stores a control character, such as the CR of a line end. openpyxl leaves it so.
_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f])_")


class Altered(str):
    """A cell that a spreadsheet may have turned into something else than was typed."""


def read_sheets(path: Path, limit: int) -> dict[str, list[list[str]]]:
    """Each sheet's rows of cells, by its title."""
    import openpyxl

    data = io.BytesIO(read_bytes(path, limit))
    try:
        books = [openpyxl.load_workbook(data, data_only=computed) for computed in (False, True)]
        return {
            typed.title: [
                list(map(_cell, *rows)) for rows in zip(typed.rows, computed.rows, strict=True)
            ]
            for typed, computed in zip(*(book.worksheets for book in books), strict=True)
        }
    except Exception as error:  # openpyxl lets zip and XML errors of many kinds through
        raise BiasflowError(f"{path}: not a valid workbook: {first_line(error)}") from error


def _cell(typed: Any, computed: Any) -> str:
    """A formula that was never computed is text: libraries store the text `=1+1` that way."""
    if typed.value is None:
        return ""
    was_computed = typed.data_type == "f" and computed.value is not None
    if typed.is_date or was_computed or typed.data_type == "e":
        return Altered(typed.value)
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), str(typed.value))
