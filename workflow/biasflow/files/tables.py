"""The one reader of users' tables: CSV, xlsx, JSON, JSON Lines, Parquet and plain lines.

It needs only the standard library for text formats, since the study is checked in Snakemake's
own environment.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError, first_line
from biasflow.files.text import read_bytes, read_text
from biasflow.files.workbook import Altered, read_sheets

MAX_BYTES = 2 * 2**30
HEADER_WITHIN = 20  # rows, to allow a title above the header
_PACKAGES = {".xlsx": "openpyxl", ".parquet": "pyarrow"}

# A row's place in its file, and its values under normalised headers.
_Raw = Iterator[tuple[str, Mapping[str, Any]]]
_Grid = Iterator[tuple[str, list[str]]]


@dataclass(frozen=True)
class Column:
    """A column to read, and the other headers that it may have."""

    name: str
    aliases: tuple[str, ...] = ()  # in order of preference, after the name
    required: bool = True

    def find(self, headers: Iterable[str]) -> str | None:
        """The header that this column has in a table, if any."""
        return next((name for name in (self.name, *self.aliases) if name in headers), None)


@dataclass(frozen=True, slots=True)
class Row:
    """Cells by column name, as text. A null, or an optional column that is absent, is None."""

    path: Path
    place: str
    cells: dict[str, str | None]

    def fault(self, cause: str) -> BiasflowError:
        """An error that names the file and the row."""
        return BiasflowError(f"{self.path}, {self.place}: {cause}")

    def text(self, column: str) -> str:
        """A cell that must not be blank."""
        value = self.cells[column]
        if value is None or not value.strip():
            raise self.fault(f"'{column}' is empty")
        return value

    def share(self, column: str) -> float | None:
        """A number from 0 to 1, so a comma in it can only be a decimal comma."""
        value = (self.cells[column] or "").strip()
        if value.lower() in {"", "na", "n/a", "nan", "null"}:
            return None
        try:
            if 0 <= (number := float(value.replace(",", "."))) <= 1:
                return number
        except ValueError:
            pass
        raise self.fault(f"'{column}' must be a number from 0 to 1, not '{value}'")

    def flag(self, column: str) -> bool:
        """A cell that says true or false. A blank one is false."""
        value = (self.cells[column] or "").strip().lower()
        if value not in {"true", "yes", "1", "false", "no", "0", ""}:
            raise self.fault(f"'{column}' must be true or false, not '{value}'")
        return value in {"true", "yes", "1"}


def read_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    """Read the given columns. Other columns and empty rows are ignored."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise BiasflowError(f"{path}: unknown kind of file; use one of {', '.join(_FORMATS)}")
    if (package := _PACKAGES.get(suffix)) and not find_spec(package):
        raise BiasflowError(f"{path}: reading it needs {package}; install that beside Snakemake")
    empty = True
    for place, values in _FORMATS[suffix](path, columns):
        if all(value is None or value == "" for value in values.values()):
            continue
        row = Row(path, place, {})
        for column in columns:
            header = column.find(values)
            if header is None and column.required:
                raise row.fault(f"no column {_wanted([column])}; found: {', '.join(values)}")
            row.cells[column.name] = (
                None if header is None else _as_text(values[header], row, header)
            )
        empty = False
        yield row
    if empty:
        raise BiasflowError(f"{path}: the file has no rows")


@lru_cache(maxsize=1024)
def _normal(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", header.strip().strip('"').casefold())


def _wanted(columns: Sequence[Column]) -> str:
    names = [" or ".join(f"'{n}'" for n in (c.name, *c.aliases)) for c in columns if c.required]
    return " and ".join(names)


def _as_text(value: Any, row: Row, header: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, list | dict | bytes):
        raise row.fault(f"'{header}' must be one piece of text")
    if isinstance(value, Altered):
        raise row.fault(
            f"'{header}' is a formula, an error or a date, {value}; paste or format it as text"
        )
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if not text.isascii() and re.search(r"[\ud800-\udfff]", text):
        raise row.fault(f"'{header}' holds half of a Unicode character")
    return text


def _only_column(path: Path, columns: Sequence[Column]) -> Column:
    required = [column for column in columns if column.required]
    if len(required) > 1:
        raise BiasflowError(f"{path}: a plain list won't do; it needs columns {_wanted(columns)}")
    return required[0]


def _lines(path: Path, text: str, columns: Sequence[Column]) -> _Raw:
    name = _only_column(path, columns).name
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", {name: line.removesuffix("\r")}


def _flatten(path: Path, place: str, item: Any, columns: Sequence[Column]) -> Mapping[str, Any]:
    """A record's values; those of a nested object go under `outer.inner`."""
    if not isinstance(item, dict):
        return {_only_column(path, columns).name: item}
    values: dict[str, Any] = {}
    for key, value in item.items():
        if _normal(key) in values:
            raise BiasflowError(f"{path}, {place}: two columns are named '{_normal(key)}'")
        if isinstance(value, dict):
            values |= {f"{_normal(key)}.{_normal(k)}": v for k, v in value.items()}
        else:
            values[_normal(key)] = value
    return values


_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
_SPACE = re.compile(r"\s*")


def _json(path: Path, columns: Sequence[Column]) -> _Raw:
    """One JSON value after another, which covers both JSON and JSON Lines."""
    text = read_text(path, MAX_BYTES)
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            value, end = _JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BiasflowError(
                f"{path}, line {error.lineno}: not valid JSON: {error.msg}"
            ) from None
        except RecursionError:
            raise BiasflowError(f"{path}, line {line}: nested too deeply") from None
        if isinstance(value, dict) and len(value) == 1 and isinstance([*value.values()][0], list):  # noqa: RUF015
            (value,) = value.values()
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield f"item {number}", _flatten(path, f"item {number}", item, columns)
        else:
            yield f"line {line}", _flatten(path, f"line {line}", value, columns)


def _parquet(path: Path, columns: Sequence[Column]) -> _Raw:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(pa.BufferReader(read_bytes(path, MAX_BYTES))).iter_batches()
        items = (item for batch in batches for item in batch.to_pylist())
        for number, item in enumerate(items, 1):
            yield f"row {number}", _flatten(path, f"row {number}", item, columns)
    except (pa.ArrowException, OSError) as error:
        raise BiasflowError(f"{path}: not valid Parquet: {first_line(error)}") from error


def _is_header(cells: Sequence[str], columns: Sequence[Column]) -> bool:
    headers = [_normal(cell) for cell in cells]
    return all(column.find(headers) for column in columns if column.required)


def _no_header(path: Path, columns: Sequence[Column]) -> BiasflowError:
    return BiasflowError(
        f"{path}: none of the first {HEADER_WITHIN} rows is a header with {_wanted(columns)}"
    )


def _check_title(
    path: Path, place: str, above: Sequence[str], header: Sequence[str], columns: Sequence[Column]
) -> None:
    """A full row just above is the real header, and ours a row of data that reads like one."""
    title, names = (sum(bool(cell.strip()) for cell in cells) for cells in (above, header))
    if title >= max(2, names):
        raise BiasflowError(
            f"{path}, {place}: this would be the header, but the row above looks like one too. "
            f"Name the column {_wanted(columns)} there, or remove that row"
        )


def _under_header(path: Path, grid: _Grid, columns: Sequence[Column], *, ragged: bool) -> _Raw:
    place, cells = next(((p, c) for p, c in grid if _is_header(c, columns)), ("", []))
    headers = [_normal(cell) for cell in cells]
    for column in columns:
        if (name := column.find(headers)) and headers.count(name) > 1:
            raise BiasflowError(f"{path}, {place}: two columns are named '{name}'")
    width = max((i + 1 for i, header in enumerate(headers) if header), default=0)
    for place, cells in grid:
        if not "".join(cells).strip():
            continue
        if not ragged and (len(cells) < width or "".join(cells[width:]).strip()):
            raise BiasflowError(
                f"{path}, {place}: {len(cells)} cells under a header of {width}; "
                "text that holds the separator or a line break must be in double quotes"
            )
        yield place, dict(zip(headers[:width], cells + [""] * width, strict=False))


def _head(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in islice(io.StringIO(text), HEADER_WITHIN)]


def _delimited(path: Path, columns: Sequence[Column]) -> _Raw:
    return _table(path, read_text(path, MAX_BYTES), columns)


def _table(path: Path, text: str, columns: Sequence[Column]) -> _Raw:
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    head = _head(text)
    # Under a header of one cell, commas are part of the text: NUL stands for no separator.
    splits = [(line.split(d), d, n) for n, line in enumerate(head) for d in "\0,;\t|"]
    fitting = [
        (n, -len(cells), i, d)
        for i, (cells, d, n) in enumerate(splits)
        if _is_header(cells, columns)
    ]
    if not fitting:
        raise _no_header(path, columns)
    skipped, _, _, delimiter = min(fitting)  # the first such line, split into the most cells
    above = next(csv.reader(head[skipped - 1 : skipped], delimiter=delimiter), [])
    _check_title(path, f"line {skipped + 1}", above, head[skipped].split(delimiter), columns)

    def grid() -> _Grid:
        lines = islice(io.StringIO(text), skipped, None)
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        number = skipped + 1
        try:
            for cells in reader:
                yield f"line {number}", cells
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise BiasflowError(
                f"{path}, line {number}: a double quote is out of place ({error}); "
                "put the cell in double quotes, and double those inside it"
            ) from error

    return _under_header(path, grid(), columns, ragged=False)


def _plain(path: Path, columns: Sequence[Column]) -> _Raw:
    """One item a line, unless it has a header or columns: Excel saves its tables as .txt too."""
    text = read_text(path, MAX_BYTES)
    head = [line.strip() for line in _head(text) if line.strip()]
    # In prose, such as "Name, rank and number", a space follows the comma.
    rows = [re.split(r"\t|[,;](?! )", line) for line in head]
    # Under a title, a header has several cells, and so has the row after it.
    headers = rows[:1] + [cells for cells, after in pairwise(rows) if 1 < len(cells) <= len(after)]
    headed = any(_is_header(cells, columns) for cells in headers)
    tabbed = sum("\t" in line for line in head) > max(1, len(head) / 2)
    return _table(path, text, columns) if headed or tabbed else _lines(path, text, columns)


def _xlsx(path: Path, columns: Sequence[Column]) -> _Raw:
    sheets = read_sheets(path, MAX_BYTES)
    fitting = [
        title
        for title, rows in sheets.items()
        if any(_is_header(row, columns) for row in rows[:HEADER_WITHIN])
    ]
    if not fitting:
        raise _no_header(path, columns)
    if len(fitting) > 1:
        raise BiasflowError(f"{path}: the sheets {', '.join(fitting)} all fit; keep one")
    rows = sheets[fitting[0]]
    if index := next(i for i, row in enumerate(rows) if _is_header(row, columns)):
        _check_title(path, f"row {index + 1}", rows[index - 1], rows[index], columns)
    grid = ((f"row {number}", row) for number, row in enumerate(rows, 1))
    return _under_header(path, grid, columns, ragged=True)


_FORMATS = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".xlsx": _xlsx,
    ".json": _json,
    ".jsonl": _json,
    ".ndjson": _json,
    ".parquet": _parquet,
    ".txt": _plain,
}
