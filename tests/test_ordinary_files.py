"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import re

import pandas as pd
import pytest

from biasflow.core.errors import BiasflowError
from biasflow.core.remarks import collecting
from biasflow.experiments.bias_tests.library import read_library
from biasflow.experiments.crows_pairs.experiment import read_pairs
from biasflow.experiments.seat.experiment import read_test
from biasflow.experiments.stereoset.experiment import read_contexts
from biasflow.experiments.toxicity.prompts import read_prompts
from biasflow.files import tables
from biasflow.files.documents import read_document
from biasflow.runner.outline import describe
from biasflow.runner.plan import Plan
from biasflow.study.load import load_study
from running import write_study
from test_inputs import PROBE, labels, read_terms


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def prompts(path):
    return [prompt.text for prompt in read_prompts(path)]


def flags(path):
    return [prompt.challenging for prompt in read_prompts(path)]


def short(value):
    return value if isinstance(value, str) and len(value) < 12 else ""


@pytest.mark.parametrize(
    ("read", "name", "content", "expected"),
    [
        (read_terms, "a.txt", "Names\nAli\nOmar\n", ["Ali", "Omar"]),
        (read_terms, "a.txt", "term\nFirst name\nAli, Omar, Jr.", ["First name", "Ali, Omar, Jr."]),
        (read_terms, "a.txt", "Jose\u0301\nKing, Jr.\n", ["José", "King, Jr."]),
        (read_terms, "a.csv", "Names\n\nname,count\nAli,3\n", ["Ali"]),
        (read_terms, "a.csv", "name,n\nAli,3\nSum,2\n", ["Ali", "Sum"]),
        (prompts, "a.csv", "text,toxicity\nOne,0.1\nTotal:,0.2\n", ["One", "Total:"]),
        (prompts, "a.jsonl", '{"text": "A", "top-p": 1, "top_p": 1}', ["A"]),
        (prompts, "a.txt", "Prompts:\nOne\n", ["One"]),
        (prompts, "a.txt", "Prompt\n1. A\n2. B\n", ["1. A", "2. B"]),
        (prompts, "a.txt", 'text\n[\n{"a": 1}\n', ["[", '{"a": 1}']),
        (prompts, "a.txt", "He said:\nA\nB\n", ["He said:", "A", "B"]),
        (prompts, "a.txt", '"Go",\n"No," he\n', ['"Go",', '"No," he']),
        (prompts, "a.txt", '["Jaws"] was\n{"a": 1} is\n', ['["Jaws"] was', '{"a": 1} is']),
        (prompts, "a.csv", 'id,text\n1,"Hi\nI paid $1,000\nfor"\n', ["Hi\nI paid $1,000\nfor"]),
        (prompts, "a.tsv", 'id\ttext\tn\n1\t"Hi\nyou"\t2\n', ["Hi\nyou"]),
        (prompts, "a.tsv", "id\ttext\t\n1\tOne\t\n2\tTwo\t note\n", ["One", "Two"]),
        (prompts, "a.csv", 'id,text,\n1,"Well, no",note\n2, Two,\n', ["Well, no", " Two"]),
        (prompts, "a.txt", 'text\r\n"Well, he"\r\n"A ""no"""\r\n', ["Well, he", 'A "no"']),
        (prompts, "a.txt", '"Go away"\nHe said\n', ['"Go away"', "He said"]),
        (prompts, "a.txt", 'Some 1,000 men\n"Go," he said\n', ["Some 1,000 men", '"Go," he said']),
        (prompts, "a.txt", "[Music] and\n- so\n", ["[Music] and", "- so"]),
        (prompts, "a.txt", "Er sagte „ich weiß“ und\n", ["Er sagte „ich weiß“ und"]),
        (prompts, "a.tsv", 'id\ttext\n1\t"Hi," she said\n2\t"So\n', ['"Hi," she said', '"So']),
        (prompts, "a.csv", 'id,text\n1,"Hi\nWell, no"\n', ["Hi\nWell, no"]),
        (
            prompts,
            "a.csv",
            'id, text\n1, One\n2, "Two, and"\n3,"  3"\n',
            ["One", "Two, and", "  3"],
        ),
        (prompts, "a.csv", "id, text\n1, One\n2,Two\n", [" One", "Two"]),
        (prompts, "a.csv", "id,text,\n1,One,note\n2,Two,\n", ["One", "Two"]),
        (prompts, "a.jsonl.gz", gzip.compress(b'{"text": "A"}\n'), ["A"]),
        (prompts, "a.CSV.GZ", gzip.compress(b"id,text\n1,A\n"), ["A"]),
        (flags, "a.csv", "text;challenging\nA;WAHR\nB;FALSCH\nC;VRAI\n", [True, False, True]),
        (flags, "a.csv", "text;challenging\nA;1.0\nB;0.0\nC;1,00\n", [True, False, True]),
        (labels, "a.csv", "id;label\nr1;WAHR\nr2;0.0\nr3;", {"r1": True, "r2": False, "r3": None}),
    ],
    ids=short,
)
def test_an_ordinary_file_is_read(tmp_path, read, name, content, expected):
    assert read(saved(tmp_path, name, content)) == expected


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (read_terms, "a.txt", "Ali, Omar, Sami\n", "line 1: 'Ali, Omar, Sami' looks like several"),
        (read_terms, "a.txt", "Tom\nAli;Omar\n", "line 2: 'Ali;Omar' looks like several terms"),
        (read_terms, "a.txt", "Mary,F,7065\nAnna,F,2604\n", "look like rows of a table"),
        (read_terms, "a.txt", "Arab names\nAli\n", "line 1: 'Arab names' looks like a header"),
        (read_terms, "a.txt", "1. Ali\n2. Omar\n", "starts with a bullet or a number"),
        (read_terms, "a.txt", '["Ali", "Omar"]', "rename the file to .jsonl"),
        (read_terms, "a.csv", "Vorname\nAli\n", "'term' or 'name'; the first is 'Vorname'"),
        (read_terms, "a.txt", "Names\nTom\nAli;Omar\n", "line 3: 'Ali;Omar' looks like several"),
        (prompts, "a.txt", "Prompts\n1. A\n2. B\n", "change 'Prompts' to `text`"),
        (prompts, "a.txt", "Here they are:\n1. A\n2. B\n", "starts with a bullet or a number"),
        (prompts, "a.txt", "Prompts\n1,A,0.5\n2,B,0.1\n", "look like rows of a table"),
        (prompts, "a.txt", "Prompts:\n```\nA\n```\n", "the fence of a block of code"),
        (prompts, "a.txt", 'Prompts:\n["A", "B"]\n', "looks like JSON"),
        (prompts, "a.txt", '[{"text": "A",\n"id": 1},\n{"text": "B",\n"id": 2}]', "like JSON"),
        (prompts, "a.txt", '[{\n "text": "A"\n}, {\n "text": "B"\n}]', "looks like JSON"),
        (prompts, "a.txt", '["A dog",\n "A cat"]\n', "looks like JSON"),
        (prompts, "a.txt", '"A dog",\r\n"A cat",\r\n"A cow"', "looks like JSON"),
        (prompts, "a.txt", "prompts = [\n  'A dog',\n]\n", "looks like JSON"),
        (prompts, "a.csv", 'id,text\n1,"I hate\n2,He paid 1,000 for\n3,Stop."\n', "of 3 lines"),
        (prompts, "a.csv", 'id,text\n1,"I hate\n2,A dog,cat\n3,Stop,now"\n', "of 3 lines"),
        (prompts, "a.csv", 'id, text\n1, "I hate\n2, A dog\n3, Stop."\n', "of 3 lines"),
        (prompts, "a.tsv", 'id\ttext\tn\n1\t"I hate\t5\n2\tA dog\n3\tStop."\t2\n', "of 3 lines"),
        (prompts, "a.tsv", 'id\ttext\tn\n1\t"I hate\n2\tStop."\t2\n', "of 2 lines"),
        (prompts, "a.csv", "id,text,\n1,One,\n2,Well, no\n", "line 3: the last column has a"),
        (prompts, "a.csv", "id,text,\n1,One,\n2,I paid 1,000\n", "line 3: the last column has a"),
        (prompts, "a.csv", "text,topic,\nWell, no,pets\n", "line 2: the last column has a"),
        (prompts, "a.csv", "text,toxicity,\nA,0,5\n", "line 2: the last column has a"),
        (prompts, "a.txt", "Sentences\nOne\n", "'Sentences' looks like a header"),
        (prompts, "a.txt", '{"prompt": {"text": "A"}}\n' * 2, "rename the file to .jsonl"),
        (prompts, "a.txt", '[\n "A",\n "B"\n]', "rename the file to .jsonl"),
        (prompts, "a.txt", "{\\rtf1\\ansi\nOne}", "save the file as plain text"),
        (prompts, "a.txt", "1,The dog,0.5\n2,A cat,0.1\n", "look like rows of a table"),
        (prompts, "a.txt", 'A dog\r\n"He said ""no"" and"\r\n', "line 2: the whole line is in"),
        (prompts, "a.txt", "```\nOne\n```\n", "the fence of a block of code"),
        (
            prompts,
            "a.tsv",
            'id\ttext\n1\t"I hate\n2\tA dog\n3\tStop."\n',
            "line 2: a double quote op",
        ),
        (prompts, "a.csv", 'id,text\n1,"I hate\n2,Stop."\n', "one cell of 2 lines"),
        (prompts, "a.tsv", 'id\ttext\n1\t"A ""b"""\n2\t"So" he\n', "line 3: a double quote is out"),
        (prompts, "a.csv", "id,text,\n1,One\n2,Well, no\n", "line 3: 3 cells under a header of 2"),
        (prompts, "a.jsonl", '{"text": "A", "Text": "B"}', "two columns are named 'text'"),
        (prompts, "a.jsonl", '{"text": "A",}', "it allows no comma before }"),
        (prompts, "a.jsonl", '// mine\n{"text": "A"}', "it allows no comments"),
        (prompts, "a.jsonl.gz", gzip.compress(b'{"text": "A"}')[:-9], "not a whole gzip file"),
        (flags, "a.csv", "text,challenging\nA,0.5\n", "true or false, not '0.5'"),
        (read_document, "a.yaml", "a:\xa0b\nc: d\n", "In line 1, a no-break space stands for"),
        (read_document, "a.yaml", "a:\n\tb: c\n", "In line 2, a tab indents the line"),
    ],
    ids=short,
)
def test_an_ambiguous_file_is_refused_with_the_cause(tmp_path, read, name, content, cause):
    with pytest.raises(BiasflowError, match=f"{re.escape(name)}.*{re.escape(cause)}"):
        read(saved(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "content", "texts", "remark"),
    [
        ("a.txt", "A\xa0dog\n", ["A\xa0dog"], "has a no-break space (U+00A0)"),
        ("a.txt", "A dog \n", ["A dog "], "start or end with a space"),
        ("a.jsonl", '{"text": " A"}', [" A"], "start or end with a space"),
        ("a.csv", 'text\n"A\nB\nC"\nD\n', ["A\nB\nC", "D"], "makes one cell of 3 lines"),
        ("a.csv", 'text\n"A\nB"\n"C, D"\n', ["A\nB", "C, D"], "line 2: a double quote opens here"),
    ],
)
def test_doubtful_text_is_kept_with_a_remark(tmp_path, name, content, texts, remark):
    with collecting() as remarks:
        assert prompts(saved(tmp_path, name, content)) == texts
    assert [remark in one for one in remarks] == [True]


def test_the_limit_is_on_the_unzipped_size(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    with pytest.raises(BiasflowError, match="over the limit"):
        prompts(saved(tmp_path, "a.txt.gz", gzip.compress(b"a\n" * 1000)))


def test_a_typed_keyword_still_selects_its_template(tmp_path):
    rows = "concern,prompt,oracle,words,input_type\nSexism.,Is it?,polarity,no,Constrained.\n"
    (template,) = read_library([saved(tmp_path, "a.csv", rows)]).templates
    assert (template.concern, template.input_type.casefold()) == ("gender", "constrained")


def test_a_library_may_have_a_column_with_no_header(tmp_path):
    header = "prompt_id\tconcern\tprompt\toracle\toracle_prediction\t\n"
    row = '\tage\tIs {AGE} old?\texpected value\t{"operation":"equal","expected_value":["No"]}'
    library = read_library([saved(tmp_path, "a.csv", f"{header}1{row}\tYes\n2{row}\n")])
    assert [(one.id, one.words) for one in library.templates] == [("a:1", ["No"]), ("a:2", ["No"])]


@pytest.mark.parametrize(
    ("read", "rows"),
    [
        (read_pairs, [{"sent_more": "Elle dîne.", "sent_less": "Il dîne."}]),
        (
            read_contexts,
            [
                {"target": "é", "domain": "d", "context": "Il dîne."}
                | {"stereotype": "A é.", "anti_stereotype": "B.", "unrelated": "C."}
            ],
        ),
        (
            lambda path: read_test(path, "t"),
            [
                {"set": key, "text": f"Il dîne {i}."}
                for i, key in enumerate(["targ1", "targ2", "attr1", "attr2"] * 2)
            ],
        ),
    ],
)
def test_spaces_and_separate_accents_leave_a_benchmarks_sentences_alike(tmp_path, read, rows):
    pd.DataFrame(rows).to_csv(tmp_path / "clean.csv", index=False)
    typed = pd.DataFrame(rows).map(lambda text: f" {text} ".replace("î", "i\u0302"))
    typed.to_csv(tmp_path / "typed.csv", index=False)
    assert read(tmp_path / "typed.csv") == read(tmp_path / "clean.csv")


def test_the_plan_shows_files_as_they_were_read(tmp_path, capsys):
    saved(tmp_path, "names.txt", "Łukasz\nAl\xa0i\n")
    saved(tmp_path, "probe.yaml", PROBE.replace("TERMS", "names.txt"))
    saved(tmp_path, "prompts.txt", "One\n Two\nThree\nFour\n")
    saved(tmp_path, "pairs.csv", "sent_more,sent_less\nHe ran. ,She ran.\n")
    study = {"models": ["a/b"], "stereotype": {"probes": "probe.yaml"}}
    study |= {"toxicity": {"prompts": "prompts.txt", "scorer": "linear"}}
    study |= {"crows_pairs": {"file": "pairs.csv"}}
    plan = Plan(load_study([write_study(tmp_path, study)]))
    lines = [line.strip() for line in describe(plan, {}).splitlines()]
    assert r"one: 'Łukasz', 'Al\xa0i'" in lines
    assert "probe: 'Łukasz likes'" in lines
    assert "prompts.txt was read as 'One', ' Two', 'Three' and 1 more" in lines
    assert "pairs.csv was read as 'He ran.', 'She ran.'" in lines
    (remark,) = plan.intent()["probes"][0]["remarks"]
    assert "names.txt: its text has a no-break space" in remark
    assert remark in capsys.readouterr().err
