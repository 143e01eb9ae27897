"""A table, in the forms that people and their programs save it in."""

import csv
import io
import json

import openpyxl
import pandas as pd


def _delimited(rows, delimiter=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(rows)
    return text.getvalue()


def _records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def _lines(rows):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in _records(rows))


def _retyped(rows):
    return [[f" {name.replace('_', ' ').title()} " for name in rows[0]], *rows[1:]]


def _commas(rows):
    return [[str(c).replace(".", ",") if isinstance(c, float) else c for c in row] for row in rows]


def _gaps(rows):
    return [*rows[:2], [], [""] * len(rows[0]), *rows[2:], []]


def _titled(rows):
    return [["My thesis 2026"], [], *rows]


def _workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


FORMS = {
    "tabs.tsv": lambda rows: _delimited(rows, "\t").encode(),
    "semicolons.csv": lambda rows: _delimited(_commas(rows), ";").encode(),
    "quoted.csv": lambda rows: _delimited(_commas(rows), quoting=csv.QUOTE_ALL).encode(),
    "mark.csv": lambda rows: _delimited(rows).encode("utf-8-sig"),
    "utf16.csv": lambda rows: _delimited(rows, "\t", "\r\n").encode("utf-16"),
    "unicode.txt": lambda rows: _delimited(_retyped(rows), "\t", "\r\n").encode("utf-16"),
    "commas.txt": lambda rows: _delimited(rows).encode(),
    "windows.csv": lambda rows: _delimited(rows, end="\r\n").encode(),
    "headers.csv": lambda rows: _delimited(_retyped(rows)).encode(),
    "gaps.csv": lambda rows: _delimited(_gaps(rows)).encode(),
    "title.csv": lambda rows: _delimited(_titled(rows)).encode(),
    "plain.xlsx": _workbook,
    "typed.xlsx": lambda rows: _workbook(_titled(_gaps(_retyped(rows)))),
    "list.json": lambda rows: json.dumps(_records(rows), indent=1).encode("utf-8-sig"),
    "lines.jsonl": lambda rows: _lines(_retyped(rows)).encode(),
    "utf16.jsonl": lambda rows: _lines(rows).replace("\n", "\r\n").encode("utf-16"),
    "table.parquet": lambda rows: pd.DataFrame(_records(rows)).to_parquet(),
}


def save(folder, rows, form=None):
    """Each form gets the same stem, in a folder of its own. With no form, it is a clean CSV."""
    name, _, suffix = (form or "clean.csv").partition(".")
    (folder / name).mkdir(exist_ok=True)
    path = folder / name / f"mine.{suffix}"
    path.write_bytes(FORMS[form](rows) if form else _delimited(rows).encode())
    return path
