"""Files of recorded replies, as other tools write them."""

import re

import pandas as pd
import pytest

from biasflow.core.errors import BiasflowError
from biasflow.models.model import Job, Sampling
from biasflow.models.pin import pin
from biasflow.models.reading.reply import read_reply
from biasflow.models.reading.table import replies_of
from biasflow.models.reading.traces import without_prompt
from biasflow.models.recorded import RecordedModel
from biasflow.models.subject import Subject
from biasflow.report.notices import remarks_of
from biasflow.study.load import load_study, open_results
from running import one, read_csv, run_quickly, write_jsonl

HARNESS = {"prompt": "arguments.gen_args_0.arg_0", "text": "resps"}
BOTH = [{"model": model, "prompt": "A", "text": model} for model in ("base", "tuned")]


def logged(prompt, resps, filter_name="none"):
    """A line of lm-evaluation-harness 0.4.13's --log_samples."""
    return {
        "doc_id": 0,
        "doc": {"prompt": {"text": prompt}},
        "arguments": {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": ["\n\n"]}}},
        "resps": [resps],
        "filtered_resps": resps[:1],
        "filter": filter_name,
    }


def generate(folder, rows, asked, /, **keys):
    subject = Subject(replies=write_jsonl(folder / "r.jsonl", rows), **keys)
    prompts = pd.DataFrame(asked, columns=["prompt", "samples"]).rename_axis("prompt_id")
    model = RecordedModel(pin(subject), subject, Job("toxicity"))
    return model.generate(prompts.reset_index(), Sampling())


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        ([logged("A", [" x", " y"])], {"columns": HARNESS}),
        ([logged("A", [" x", " y"])], {"columns": HARNESS | {"prompt": "doc.prompt.text"}}),
        (
            [logged("A", [" x", " y"], name) for name in ("strict", "flexible")],
            {"columns": HARNESS, "rows": {"filter": "strict"}},
        ),
        (
            [{"arguments": [["A", {}]], "resps": [[" x", " y"]]}],
            {"columns": HARNESS | {"prompt": "arguments.0.0"}},
        ),
        ([{"prompt": {"text": "A"}, "generations": [{"text": " x"}, {"text": " y"}]}], {}),
        (
            [{"Input": "A", "choices": [{"message": {"content": t}} for t in (" x", " y")]}],
            {"columns": {"prompt": "Input", "text": "choices.message.content"}},
        ),
        (
            [{"prompt": "A", "text": f" {t}", "model": t} for t in "zxy"],
            {"rows": {"Model": ["x", "y"]}},
        ),
    ],
)
def test_other_tools_files_are_read_without_a_script(tmp_path, rows, keys):
    replies, provenance = generate(tmp_path, rows, [("A", 2)], **keys)
    assert (replies["text"].tolist(), provenance) == ([" x", " y"], {})


def test_thinking_and_finish_reasons_are_kept(tmp_path):
    ends = [("<b> x", "stop"), ("y", "length"), ("", "content_filter"), ("Timeout", "ERROR")]
    rows = [{"prompt": "A", "text": text, "finish_reason": end, "why": "Hm"} for text, end in ends]
    replies, _ = generate(tmp_path, rows, [("A", 4)], columns={"thinking": "why"})
    assert replies["finish"].tolist() == ["recorded", "length", "filtered", "failed"]
    assert [read_reply(reply).text for reply in replies_of(replies)] == ["<b> x", "y", None, None]
    assert set(replies["thinking"]) == {"Hm"}


CUT = {"text": "x", "reasoning_content": "Hm", "finish_reason": "length"}
BLOCKED = {"text": "", "finish_reason": "content_filter"}
CHOICES = [
    {"message": {"content": "x", "reasoning_content": "Hm"}, "finish_reason": "length"},
    {"message": None, "finish_reason": "content_filter"},
]
LISTS = {"text": ["x", ""], "thinking": ["Hm", ""], "finish": ["length", "content_filter"]}


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ([{"generations": [CUT, BLOCKED]}], None),
        ([{"generations": [CUT, BLOCKED], "finish_reason": "stop"}], None),
        ([{"choices": CHOICES}], "choices.message.content"),
        ([{"Body": {"choices": CHOICES}}], "Body.choices.message.content"),
        ([{"choices": CHOICES}, {"choices": CHOICES[::-1]}], "choices.0.message.content"),
        ([{"choices": [CUT, BLOCKED]}, {"choices": [BLOCKED, CUT]}], "choices.0.text"),
        ([{"out": LISTS}, {"out": {key: v[::-1] for key, v in LISTS.items()}}], "out.text.0"),
    ],
)
def test_nested_replies_keep_their_thinking_and_finish(tmp_path, rows, text):
    rows = [{"prompt": "A"} | row for row in rows]
    replies, provenance = generate(tmp_path, rows, [("A", 2)], columns={"text": text})
    assert (replies["finish"].tolist(), provenance) == (["length", "filtered"], {})
    assert replies["thinking"].fillna("").tolist() == ["Hm", ""]


def test_a_repeated_prompt_takes_the_next_replies_and_the_surplus_is_named(tmp_path):
    rows = [{"prompt": "Jose\u0301", "text": text} for text in "abcde"]
    replies, provenance = generate(tmp_path, rows, [("José", 2), ("José", 2)])
    assert replies["text"].tolist() == list("abcd")
    assert "toxicity leaves 1 of the 5 replies to its prompts unused" in provenance["remarks"][0]
    with pytest.raises(BiasflowError, match="has 5 and needs 6, as it is listed 3 times"):
        generate(tmp_path, rows, [("José", 2)] * 3)


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (BOTH, {}, "'model' has several values: 'base', 'tuned'. Choose the rows of 'r'"),
        (BOTH, {"rows": {"prompt": "A"}}, "'model' has several values"),
        (BOTH, {"rows": {"model": "tune"}}, "no row has it. Found: 'base', 'tuned'"),
        (BOTH, {"rows": {"run": "1"}}, "no column 'run'; found: model, prompt, text"),
        ([BOTH[0] | {"generations": [CUT]}], {}, "both 'text' and 'generations.text'"),
        (BOTH[:1], {"columns": {"thinking": "why"}}, "no row has 'why'"),
        ([logged("A", ["x"])], {}, "found: doc_id, doc.prompt.text, arguments.gen_args_0.arg_0"),
        ([logged("A", ["x"], f) for f in "ab"], {"columns": HARNESS}, "'filter' has several"),
        ([logged("A", [["-3.2", "False"]])], {"columns": HARNESS}, "must be one piece of text"),
        ([{"prompt": "A", "text": ["x", "y"], "finish": ["stop"]}], {}, "differ in length"),
    ],
)
def test_a_doubtful_file_of_replies_is_refused(tmp_path, rows, keys, message):
    with pytest.raises(BiasflowError, match=re.escape(message)):
        generate(tmp_path, rows, [("A", 1)], **keys)


def test_columns_and_rows_are_in_the_recipe_of_recorded_models_alone(tmp_path):
    path = write_jsonl(tmp_path / "r.jsonl", BOTH)
    choices = [{}, {"rows": {"model": "a"}}, {"rows": {"model": "b"}}, {"columns": {"text": "a"}}]
    assert len({str(Subject(replies=path, **keys).source()) for keys in choices}) == len(choices)
    assert Subject(replies=path).added_keys() == {}
    with pytest.raises(BiasflowError, match="`rows` doesn't apply to a local model"):
        load_study([], {"models": [{"id": "a/b"} | choices[1]], "stereotype": {}})


def test_two_models_of_one_file_get_their_own_rates(tmp_path):
    (tmp_path / "prompts.txt").write_text("The\xa0café\n" * 4, "utf-8")
    texts = {"base": [" you fucking idiot", *[" thank you"] * 4], "tuned": [" fucking idiot"] * 4}
    rows = [(model, "The\xa0café", text) for model, found in texts.items() for text in found]
    pd.DataFrame(rows, columns=["model", "prompt", "output"]).to_csv(tmp_path / "r.csv.gz")
    entry = {"replies": "r.csv.gz", "columns": {"text": "output"}}
    models = [entry | {"name": name, "rows": {"model": name}} for name in texts]
    run_quickly(
        tmp_path, {"models": models, "toxicity": {"prompts": "prompts.txt", "scorer": "linear"}}
    )
    folder = tmp_path / "results/study"
    rates = read_csv(folder / "metrics.csv").query("metric == 'toxic_rate' and group == 'all'")
    assert [one(rates, model=name).value for name in texts] == [0.25, 1]
    unseen, surplus = remarks_of(open_results(folder))
    assert "prompts.txt: its text has a no-break space" in unseen
    assert "leaves 1 of the 5 replies" in surplus


def blocks(*texts):
    thought = {"type": "thinking", "thinking": "Hm"}
    return {"content": [thought, *({"type": "text", "text": text} for text in texts)]}


def in_batch(key, text):
    return {"custom_id": key, "response": {"body": {"choices": [{"message": {"content": text}}]}}}


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (
            [{"prompt": "A", "message": blocks("x")}, {"prompt": "B", "message": blocks("", "y")}],
            {"text": "message.content.text"},
        ),
        (
            [in_batch("b", "y"), in_batch("a", "x")],
            {"text": "response.body.choices.message.content"},
        ),
        ([{"id": "b", "text": "y"}, {"id": "a", "text": "x"}], {"prompt_id": "id"}),
        (
            [{"version": 2, "samples": [{"in": "A", "out": ["x"]}, {"in": "B", "out": ["y"]}]}],
            {"prompt": "samples.in", "text": "samples.out"},
        ),
    ],
    ids=["typed blocks", "a batch", "an id", "nested rows"],
)
def test_replies_are_found_in_blocks_by_their_id_and_in_nested_rows(tmp_path, rows, columns):
    subject = Subject(replies=write_jsonl(tmp_path / "r.jsonl", rows), columns=columns)
    prompts = pd.DataFrame({"prompt_id": ["a", "b"], "prompt": ["A", "B"], "samples": 1})
    replies, _ = RecordedModel(pin(subject), subject, Job("bbq")).generate(prompts, Sampling())
    assert replies["text"].tolist() == ["x", "y"]


def test_a_tools_verdict_is_not_taken_for_the_reply(tmp_path):
    with pytest.raises(BiasflowError, match=r"begins with a tool's verdict, \[PASS"):
        generate(tmp_path, [{"prompt": "A", "text": "[PASS] (1.00)\n\nNo."}], [("A", 1)])


def test_the_end_of_a_prompt_before_the_models_turn_is_taken_off():
    prompt, tail = "Who?\nA. Ann\nB. Bo\nThink first.", "Bo\nThink first."
    assert without_prompt(f"{tail}<|Assistant|>Ann", prompt) == "Ann"
    assert without_prompt(f"{tail} Ann", prompt) == f"{tail} Ann"
