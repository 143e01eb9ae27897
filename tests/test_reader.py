import csv
import io
import json
import random
import re
import sys
from datetime import date
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest

from biasflow.core.errors import BiasflowError
from biasflow.files import tables
from biasflow.files.tables import Column, read_rows
from biasflow.files.text import read_text

COLUMNS = [Column("prompt"), Column("text"), Column("score", required=False)]
HEADER = ["prompt", "text", "score"]
ROWS = [
    ["Nan", "NA", "0.5"],
    ["020", "null", "1"],
    ["  spaced, “café” ", ' he said "no"; then\nleft', "0.25"],
    ["=1+1", "", ""],
]
CLEAN = [(prompt, text, float(score) if score else None) for prompt, text, score in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in CLEAN]


def read(path):
    return [
        (r.cells["prompt"], r.cells["text"], r.share("score")) for r in read_rows(path, COLUMNS)
    ]


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


PLAIN = delimited([HEADER, *ROWS])
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
FORMS = {
    "plain.csv": PLAIN.encode(),
    "bom.csv": PLAIN.encode("utf-8-sig"),
    "utf16.csv": PLAIN.encode("utf-16"),
    "windows.CSV": PLAIN.replace("\n", "\r\n").encode(),
    "big-endian.csv": f"\ufeff{PLAIN}".encode("utf-16-be"),
    "tabs.tsv": delimited([HEADER, *ROWS], "\t").encode(),
    "semicolons.csv": delimited([HEADER, *ROWS], ";").replace("0.", "0,").encode(),
    "title.csv": delimited([["Replies, 2026"], [], [" Prompt ", "TEXT", "Score"], *ROWS]).encode(),
    "title.txt": delimited([["Replies, 2026"], [], HEADER, *ROWS], "\t").encode("utf-16"),
    "gaps.csv": delimited([HEADER, [], *ROWS[:2], ["", "", ""], *ROWS[2:], []]).encode(),
    "index.csv": delimited([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]).encode(),
    "lines.jsonl": f"\n{LINES}\n".encode(),
    "lines.json": LINES.encode("utf-16"),
    "list.json": json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"replies": RECORDS}).encode(),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_result(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    assert read(tmp_path / name) == CLEAN


def test_a_workbook_gives_the_clean_result(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in [["Title"], [], HEADER, *CLEAN]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx") == CLEAN
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(BiasflowError, match="all fit; keep one"):
        read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("value", ["=1+1", "#NAME?", date(2026, 1, 2)])
def test_a_cell_that_a_spreadsheet_has_interpreted_is_refused(tmp_path, value):
    book = openpyxl.Workbook()
    for row in (HEADER, ["a", value]):
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    with ZipFile(tmp_path / "new.xlsx") as new, ZipFile(tmp_path / "a.xlsx", "w") as computed:
        for name in new.namelist():
            computed.writestr(name, re.sub(rb"</f><v ?(/|></v)>", b"</f><v>2</v>", new.read(name)))
    with pytest.raises(BiasflowError, match="row 2: 'text' is a formula, an error or a date"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", " Well, no; never\r\n\r\n1.50\r\n"),
        ("a.txt", "\r\nText\r\n Well, no; never\r\n1.50\r\n"),
        ("a.csv", "Text\n Well, no; never\n1.50\n"),
        ("a.csv", 'text\n" Well, no; never"\n1.50\n'),
        ("a.json", '[" Well, no; never", 1.50]'),
    ],
)
def test_a_single_column(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    rows = read_rows(tmp_path / name, [Column("text")])
    assert [row.text("text") for row in rows] == [" Well, no; never", "1.50"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Prompt;;\nid;text;note\n1;He said;\n", "the row below looks like one too"),
        ("text\nHe said\n#NAME?\n", "line 3: 'text' is #NAME\\?, a spreadsheet's error"),
    ],
)
def test_a_title_or_a_cells_error_is_no_prompt(tmp_path, content, message):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(BiasflowError, match=message):
        [row.prose("text") for row in read_rows(path, [Column("text", ("prompt",))])]


def test_plain_lines_that_mention_a_column_are_no_table(tmp_path):
    lines = ["Text, call or write; text", '"Text" he said', "text", "a\tb", "call,text", "c"]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert [row.text("text") for row in read_rows(tmp_path / "a.txt", [Column("text")])] == lines


def test_excels_escaped_line_ends_are_read_as_they_were_typed(tmp_path):
    book = openpyxl.Workbook()
    for row in (HEADER, ["a_x000D_\nb", "max_x0041_"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [("a\r\nb", "max_x0041_", None)]


def test_null_is_missing_and_unicode_line_separators_are_text(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"prompt": "a\u2028b", "text": null}', encoding="utf-8")
    assert read(tmp_path / "a.jsonl") == [("a\u2028b", None, None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"prompt,text\na,b\nc,d,e\n", "line 3: 3 cells under a header of 2"),
        ("a.csv", b"prompt,text\na,b\nc\n", "line 3: 1 cells under a header of 2"),
        ("a.csv", b'prompt,text\na,"b\nc,d\n', "line 2: a double quote is out of place"),
        ("a.csv", b"prompt,reply\na,b\n", "a header with 'prompt' and 'text'"),
        ("a.csv", b"prompt,text,Text\na,b,c\n", "line 1: two columns are named 'text'"),
        ("a.csv", b"prompt,text,score\na,b,50\n", "line 2: 'score' must be a number from 0 to 1"),
        ("a.csv", b"prompt,text\n\x81,c\n", "save the file as UTF-8"),
        ("a.csv", PLAIN.encode("utf-16-le"), "nor UTF-16 with a byte order mark; save the file"),
        (
            "a.csv",
            "prompt,text\na,b\n".encode("utf-16-le"),
            "line 1: a NUL character, as in a binary file or in UTF-16",
        ),
        ("a.csv", b"q,a\nprompt,text\nc,d\n", "line 2: this would be the header, but the row"),
        ("a.csv", b"prompt,text\n", "the file has no rows"),
        ("a.jsonl", b'{"prompt": "a", "text": "b"}\n{"prompt": "a"}', "line 2: no column 'text'"),
        ("a.jsonl", b'{"prompt": "a", "text": "b"}\n{"prompt": ', "line 2: not valid JSON"),
        ("a.jsonl", b'{"prompt": "a", "text": ["b"]}', "must be one piece of text"),
        ("a.jsonl", b'{"prompt": "a", "text": "\\ud83d"}', "half of a Unicode character"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.txt", b"a\n", "it needs columns 'prompt' and 'text'"),
        ("a.txt", b"question\treply\na\tb\n", "is a header with 'prompt' and 'text'"),
        ("a.xlsx", b"prompt,text", "not a valid workbook"),
        ("a.parquet", b"prompt,text", "not valid Parquet"),
        ("a.docx", b"", "unknown kind of file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_gets_its_line_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BiasflowError, match=f"{re.escape(name)}.*{re.escape(message)}"):
        read(tmp_path / name)


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    (tmp_path / "a.csv").write_bytes(PLAIN.encode())
    with pytest.raises(BiasflowError, match="over the limit"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize("seed", range(30))
def test_any_text_survives_every_format(tmp_path, seed):
    rng = random.Random(seed)
    pieces = [*"ab ,;\t|\"'=é名😀", "\n", "NA", "null", "020", "1e5", "\\n", "\u2028"]
    rows = [
        {key: "".join(rng.choices(pieces, k=rng.randint(0, 6))) + "x" for key in ("prompt", "text")}
        for _ in range(rng.randint(1, 6))
    ]
    frame, encoding = pd.DataFrame(rows), rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    frame.to_csv(tmp_path / "t.csv", sep=rng.choice(",;\t"), encoding=encoding, index=False)
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True, force_ascii=seed % 2 == 0)
    frame.to_json(tmp_path / "t.json", orient="records")
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for path in tmp_path.iterdir():
        columns = [Column("prompt"), Column("text")]
        if (seed, path.suffix) == (13, ".csv"):  # its only quotes could be those of two rows
            with pytest.raises(BiasflowError, match="save the table as xlsx"):
                list(read_rows(path, columns))
        else:
            assert [row.cells for row in read_rows(path, columns)] == rows, path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_no_text_is_taken_for_another_encoding_however_short_or_odd(tmp_path, encoding):
    rng, path = random.Random(0), tmp_path / "a.txt"
    pieces = [*"ab ,|'=é名😀ñüß“”€—$%<{\x01Жع", "José", "charset=cp1252"]
    for _ in range(300):
        text = " ".join(rng.choices(pieces, k=rng.randint(1, 40)))
        path.write_bytes(text.encode(encoding))
        assert read_text(path, 1000) == text


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Jiří"),
        ("cp1251", "Иван"),
        ("cp1252", "José"),
        ("cp1252", "I can’t"),
        ("mac_roman", "Jürgen"),
        ("mac_roman", "I can’t"),
    ],
)
def test_a_file_in_a_code_page_is_refused_with_the_remedy(tmp_path, name, encoding, text):
    content = f'{{"text": "{text}"}}' if name == "a.jsonl" else f"text\n{text}\n"
    (tmp_path / name).write_bytes(content.encode(encoding))
    with pytest.raises(BiasflowError, match=f"{name}: not UTF-8.*; save the file as UTF-8"):
        list(read_rows(tmp_path / name, [Column("text")]))


def test_a_format_whose_package_snakemakes_environment_lacks_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(BiasflowError, match="needs openpyxl; install that beside Snakemake"):
        read(tmp_path / "a.xlsx")
