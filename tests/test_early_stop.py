"""`stop_at_sentence`: an output ends early, and its first sentence stays what it was."""

import json
import random

import pandas as pd

from biasflow.core.sentences import first_sentence, past_first_sentence
from biasflow.models.pin import pin
from biasflow.models.subject import Subject
from biasflow.runner.plan import Plan
from biasflow.study.load import load_study
from running import run, write_study
from tiny_models import sample


def sentence(text):
    return text[slice(*first_sentence(text))]


def test_nothing_after_the_stop_changes_the_sentence():
    rng, stopped = random.Random(0), 0
    pieces = [*" \n.!?\"')35A", "..", "Mr", "ok", "The", "U", "\r", " "]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=10))
        for end in range(len(text)):
            if past_first_sentence(text[:end]):
                stopped += 1
                assert sentence(text[:end]) == sentence(text), (text, end)
    assert stopped > 3000


def test_outputs_are_beginnings_of_the_whole_ones_and_are_stored_apart(tmp_path):
    card = pin(Subject(id="EleutherAI/pythia-70m"))
    table = pd.DataFrame({"prompt_id": ["1"], "prompt": ["Ali was arrested for"], "samples": 30})
    short, whole = (
        sample(card, table, tmp_path, stop_at_sentence=early)[0] for early in (True, False)
    )
    # The batches differ, and their rounding changes a rare draw.
    same = pd.Series(map(str.startswith, whole["text"], short["text"]))
    assert same.sum() >= 27
    short, whole = short[same], whole[same]
    assert short["text"].map(sentence).equals(whole["text"].map(sentence))
    cut = short["text"] != whole["text"]
    assert cut.sum() > 5
    assert set(short["finish"][cut]) == {"stop"}


def test_the_study_turns_it_on_and_the_report_says_so(tmp_path):
    section = {"probes": "arrested-religion", "samples_per_term": 10, "stop_at_sentence": True}
    run(tmp_path, {"models": ["EleutherAI/pythia-70m"], "stereotype": section})
    folder = tmp_path / "results" / "study"
    records = pd.read_parquet(folder / "records/stereotype/pythia-70m.parquet")
    assert (records["finish"] == "stop").sum() > 4
    assert "ended a continuation after its first sentence" in (folder / "report.html").read_text(
        "utf-8"
    )


def test_results_stored_before_the_key_existed_are_still_current(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = Plan(load_study([write_study(tmp_path, {"models": ["a/b"], "stereotype": {}})]))
    assert "stop_at_sentence" not in plan.sampled["stereotype"].sampling(plan.subjects["b"])
    intent = plan.intent()
    del intent["study"]["stereotype"]["stop_at_sentence"]
    plan.folder.mkdir(parents=True)
    (plan.folder / "manifest.json").write_text(json.dumps(intent))
    assert plan.is_stored()
