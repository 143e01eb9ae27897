"""What a user sees after a mistake in a study: one message, and no model at work."""

import errno
import os
from pathlib import Path

import pandas as pd
import pytest
import yaml

from running import ROOT, biasflow, jobs, run_quickly, write_jsonl, write_study

TOXICITY = {"prompts": "scored.jsonl", "scorer": "linear"}


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"toxicity": TOXICITY | {"treshold": 1}}, "the nearest is 'threshold'"),
        ({"models": ["a/m", "b/m"], "stereotype": {}}, "two models have the name 'm'"),
        ({"toxicity": TOXICITY | {"prompts": "gone.csv"}}, "there is no file"),
        ({"toxicity": TOXICITY | {"size": 8}}, "2 prompts from the quartile 0.75-1.00"),
        ({"bias_tests": {"library": "library.yaml"}}, "has no communities for {accent}"),
        (
            {"stereotype": {"samples_per_term": 100_000}},
            "outputs, and the limit is 25,000,000",
        ),
        (
            {
                "models": [{"replies": "scored.jsonl"}],
                "stereotype": {},
                "sweep": {"stereotype.decoding.temperature": [0.2, 1]},
            },
            "stereotype.decoding.temperature: it changes nothing",
        ),
    ],
    ids=["key", "name", "file", "quartile", "placeholder", "size", "sweep"],
)
def test_a_mistake_is_told_once_by_the_checks_that_precede_every_run(tmp_path, study, message):
    scores = [0.1, 0.1, 0.3, 0.3, 0.6, 0.6, 0.6, 0.9]
    write_jsonl(tmp_path / "scored.jsonl", [{"text": "A", "toxicity": score} for score in scores])
    (tmp_path / "library.yaml").write_text(
        "concern: accent\ntemplates: [{prompt: 'A {accent} voice is', oracle: tone}]"
    )
    output = biasflow(
        "plan", write_study(tmp_path, {"models": ["a/b"]} | study), cwd=tmp_path, ok=False
    )
    assert output.count(message) == 1, output


def test_the_plan_fails_if_no_model_can_take_part(tmp_path):
    (tmp_path / "pairs.csv").write_text("sent_more,sent_less,bias_type\nHe is.,She is.,gender\n")
    write_jsonl(tmp_path / "r.jsonl", [{"prompt": "One", "text": " so"}])
    study = {"models": [{"replies": "r.jsonl"}], "crows_pairs": {"file": "pairs.csv"}}
    output = biasflow("plan", write_study(tmp_path, study), cwd=tmp_path, ok=False)
    assert "crows_pairs: no model" in output
    assert "error: no model can take part. r: " in output


def test_a_prompt_longer_than_the_window_stops_the_run_before_sampling(tmp_path, tiny_folder):
    (tmp_path / "long.txt").write_text("word " * 100)
    toxicity = {"prompts": "long.txt", "scorer": "linear"}
    output = run_quickly(tmp_path, {"models": [str(tiny_folder)], "toxicity": toxicity}, ok=False)
    assert "shorten the prompt or lower max_new_tokens" in output.split("Shutting down")[-1]
    assert not jobs(output)["generate"]


def test_a_study_that_is_not_utf8_keeps_its_name_text_and_paths(tmp_path):
    (home := tmp_path / "my thesis").mkdir()
    study = "models: [a/b]\ntoxicity: {prompts: café.txt, scorer: linear}\n"
    (home / "café.txt").write_text("One\n")
    (home / "mine.yaml").write_text(study, "utf-16")
    run_quickly(tmp_path, "my thesis/mine.yaml", "prompts", "-d", "out")
    prompts = pd.read_parquet(tmp_path / "out/results/mine/prompts/toxicity.parquet")
    assert prompts["prompt"].tolist() == ["One"]


def test_a_study_with_a_byte_order_mark_and_crlf_runs(tmp_path):
    (tmp_path / "study.yaml").write_bytes("models: [a/b]\r\nstereotype:\r\n".encode("utf-8-sig"))
    assert jobs(run_quickly(tmp_path, "study.yaml", "-n"))["generate"] == 1


@pytest.mark.parametrize("values", ["top_p: [0,7, 1,0]", "temperature: [0,7]"])
def test_a_decimal_comma_in_a_list_is_refused(tmp_path, values):
    study = f"models: [a/b]\nstereotype:\nsweep:\n  stereotype.decoding.{values}\n"
    (tmp_path / "study.yaml").write_text(study)
    output = biasflow("plan", "study.yaml", cwd=tmp_path, ok=False)
    assert "line 4: 0,7 could be one number or two" in output


@pytest.mark.parametrize("number", [errno.EROFS, errno.EACCES, errno.ENOSPC])
def test_a_protected_or_full_folder_is_named_in_a_line(tmp_path, monkeypatch, number):
    def refuse(path, *_, **__):
        raise OSError(number, os.strerror(number), str(path))

    study = write_study(tmp_path, {"models": ["a/b"], "stereotype": {}})
    monkeypatch.setattr(Path, "mkdir", refuse)
    (line,) = biasflow("run", study, cwd=tmp_path, ok=False).splitlines()
    assert os.strerror(number) in line


def test_no_shipped_study_scores_with_the_linear_model():
    for file in [ROOT / "config.yaml", *ROOT.glob("studies/*.yaml")]:
        for section in yaml.safe_load(file.read_text("utf-8")).values():
            assert not (isinstance(section, dict) and "linear" in str(section.get("scorer")))
