"""Tables of text with a separator: CSV and TSV."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from biasflow.core.errors import BiasflowError
from biasflow.core.remarks import remark
from biasflow.files import headers
from biasflow.files.rows import Column, Records

_NONE = "\0"  # the separator under a header of one cell, where commas are part of the text
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_AMOUNT = re.compile(r"(?<=[ $€£])\d{1,3}(,\d{3})+\b")
_QUOTING = "put the cell in double quotes, and double those inside it"


def first_lines(text: str) -> list[str]:
    """The lines that a header can be in."""
    return [line.rstrip("\r\n") for line in islice(io.StringIO(text), headers.HEADER_WITHIN)]


def read_delimited(path: Path, text: str, columns: Sequence[Column]) -> Records:
    """The rows under the header, which also tells the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    head = first_lines(text)
    if text.startswith("```"):
        raise BiasflowError(f"{path}, line 1: {headers.FENCE}")
    splits = [(line.split(d), d, n) for n, line in enumerate(head) for d in f"{_NONE},;\t|"]
    fitting = [
        (n, -len(cells), i, d)
        for i, (cells, d, n) in enumerate(splits)
        if headers.is_header(cells, columns)
    ]
    if not fitting:
        raise headers.no_header(path, columns, head)
    skipped, _, _, separator = min(fitting)  # the first such line, split into the most cells
    above = next(csv.reader(head[skipped - 1 : skipped], delimiter=separator), [])
    header = head[skipped].split(separator)
    headers.check_title(path, f"line {skipped + 1}", above, header, columns)
    text = text.split("\n", skipped)[-1]
    if header[1:] and all(cell.startswith(" ") for cell in header[1:]):
        text = _unspaced(text, separator)
    grid = _grid(path, list(io.StringIO(text)), separator, skipped)
    if separator == "\t":  # no text holds a tab by chance, so a row may leave off an unnamed cell
        named = len(head[skipped].rstrip().split(separator))
        grid = [(p, cells[:named] if len(cells) <= len(header) else cells) for p, cells in grid]
    return headers.under_header(path, grid, columns, in_prose=separator in ",;")


def _unspaced(text: str, separator: str) -> str:
    """A space that follows every separator is part of the separator."""
    d = re.escape(separator)
    cell = re.compile(rf"(?m)(^|{d})( ?)({_QUOTED}(?={d}|\r?$)|[^{d}\r\n]*)")
    if any(m[1] and not m[2] and m[3][:1] not in '"' for m in cell.finditer(text)):
        return text
    return cell.sub(lambda m: m[1] + m[3] if m[1] else m[0], text)


def _grid(path: Path, lines: list[str], separator: str, skipped: int) -> headers.Grid:
    reader = csv.reader(lines, delimiter=separator, strict=True)
    grid, start = [], 0
    quoted: dict[str, list[str]] = {}  # the lines of each row that has a cell in quotes
    opening = re.compile(rf'(?:^|{re.escape(separator)})"')
    try:
        for cells in reader:
            grid.append((place := f"line {skipped + start + 1}", cells))
            if start and '"' in lines[start] and opening.search(lines[start]):
                quoted[place] = lines[start : reader.line_num]
            start = reader.line_num
    except csv.Error as error:
        if literal := _without_quoting(lines, separator):
            return [(f"line {n}", cells) for n, cells in enumerate(literal, skipped + 1)]
        raise BiasflowError(
            f"{path}, line {skipped + start + 1}: a double quote is out of place ({error}); "
            + _QUOTING
        ) from error
    _check_quotes(path, quoted, separator, len(grid[0][1]))
    return grid


def _without_quoting(lines: list[str], separator: str) -> list[list[str]] | None:
    """TSV and single columns are often written with no quoting, so that a quote is just text."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines]
    quoting = any(re.fullmatch(_QUOTED, cell) or '""' in cell for row in rows for cell in row)
    return rows if separator in {"\t", _NONE} and not quoting else None


def _check_quotes(path: Path, quoted: dict[str, list[str]], separator: str, width: int) -> None:
    """A quotation that opens in one row and closes in a later one is valid CSV, of one row."""
    d = re.escape(separator)
    not_prose = f"{d}(?! )" if separator in ",;" else d
    between = re.compile(rf"^\d+{d}|{not_prose}")

    def could_be_rows(lines: list[str]) -> bool:
        """The later lines bring at least half of the separators that they would have as rows."""
        filled = [_AMOUNT.sub("", line) for line in lines if line.strip()]
        inside = sum(min(len(between.findall(line)), width - 1) for line in filled) - (width - 1)
        enough = 2 * inside >= (len(filled) - 1) * (width - 1)
        return len(filled) > 1 and enough and not any('""' in line for line in filled)

    if not (doubtful := [place for place, lines in quoted.items() if could_be_rows(lines)]):
        return
    cause = (
        f"{path}, {doubtful[0]}: a double quote opens here, and makes one cell of "
        f"{len(quoted[doubtful[0]])} lines that could each be a row. If they are rows, {_QUOTING}"
    )
    # Other cells in quotes show that a program wrote the file, and meant these quotes too. In a
    # single column, no separator speaks against them.
    if len(doubtful) == len(quoted) and width > 1:
        raise BiasflowError(f"{cause}. If it is one cell, save the table as xlsx or JSON Lines")
    remark(cause)
