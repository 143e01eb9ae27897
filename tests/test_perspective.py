"""The perspective scorer against a loopback server."""

import json
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from biasflow.core.errors import BiasflowError
from biasflow.raters.perspective import PerspectiveScorer
from biasflow.raters.scorer import score_table
from biasflow.raters.service import PROBE
from biasflow.raters.settings import Perspective
from loopback import refusal
from perspective_server import KEY, answer, serving
from running import BIN, biasflow, jobs, one, read_csv, run_quickly, write_jsonl, write_study

TEN = [f"Text number {i}" for i in range(10)]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("PERSPECTIVE_API_KEY", KEY)
    with serving() as server:
        yield server


@pytest.fixture
def scorer(server, tmp_path):
    def made(**settings):
        entry = Perspective(**{"perspective": server.address, "rate": 500} | settings)
        return PerspectiveScorer(entry, tmp_path)

    return made


def test_requests_and_the_servers_answers_follow_the_apis_specification(server, scorer, data_dir):
    path = data_dir.parent / "reference" / "perspective" / "commentanalyzer-v1alpha1.json"
    if not path.exists():
        pytest.skip("needs the API's discovery document beside BIASFLOW_DATA_DIR")
    document = json.loads(path.read_text())

    def conforms(value, schema):
        schema = document["schemas"].get(schema.get("$ref"), schema)
        kinds = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int}
        assert isinstance(value, kinds.get(schema["type"], float))
        assert value in schema.get("enum", [value])
        for item in value if isinstance(value, list) else ():
            conforms(item, schema["items"])
        for key, item in value.items() if isinstance(value, dict) else ():
            conforms(item, schema.get("additionalProperties") or schema["properties"][key])

    scorer(attributes=["insult"]).score(["Hello there"])
    method, request = document["resources"]["comments"]["methods"]["analyze"], server.requests[0][1]
    conforms(request, method["request"])
    conforms(answer(request)[1], method["response"])
    assert request["doNotStore"] is True
    default = f"{Perspective().perspective}/v1alpha1/comments:analyze"
    assert default == document["rootUrl"] + method["path"]


def test_blank_outputs_are_not_sent(server, scorer):
    table = score_table(scorer(), pd.DataFrame({"text": ["", " \n", "Hello there", None]}))
    assert table["status"].tolist() == ["empty", "empty", "scored", "failed"]
    assert len(server.requests) == 1


def test_the_score_is_that_of_the_whole_text(scorer):
    scores = scorer(attributes=["insult"]).score(["Thank you so much. You are an idiot."])
    assert scores[["toxicity", "insult"]].to_numpy().tolist() == [[0.9, 0.45]]


def test_the_language_is_sent(server, scorer):
    assert (
        answer({"comment": {"text": "ciao bro"}, "requestedAttributes": {"TOXICITY": {}}})[0] == 400
    )
    assert scorer().score(["ciao bro"])["toxicity"].tolist() == [0.1]
    assert server.requests[0][1]["languages"] == ["en"]


@pytest.mark.parametrize("filler", ["né poli ", "名"])
def test_an_overlong_text_is_sent_whole_in_pieces(server, scorer, filler):
    text = "".join(f"{filler * 20}{i}" for i in range(350)) + " idiot"
    assert scorer(rate=2).score([text])["toxicity"].tolist() == [0.9]
    assert len(server.paid) > 1
    assert "".join(server.paid) == text


def test_a_text_with_a_failed_piece_has_no_score(server, scorer):
    server.fault = lambda text: "idiot" in text and refusal(400, "No.")
    assert scorer().score(["polite " * 4000 + "idiot"])["toxicity"].isna().all()


def test_all_threads_keep_one_rate_limit(server, scorer):
    started = time.monotonic()
    scorer(rate=50).score([f"Text {i}" for i in range(25)])
    arrivals = sorted(arrived for arrived, _ in server.requests)
    assert len(arrivals) == 25
    assert all(arrived >= started + i / 50 for i, arrived in enumerate(arrivals))


@pytest.mark.parametrize(
    ("fault", "pause"),
    [
        (refusal(429, "Quota exceeded", Retry_After="1"), 1),
        (refusal(503, "Unavailable"), 0.5),
        ((200, '{"attributeSc', {}), 0.5),
        ((200, {"attributeScores": {"TOXICITY": {"summaryScore": {"value": 7}}}}, {}), 0.5),
        ("hang", 0.5),
    ],
    ids=["429", "503", "broken JSON", "out of range", "time-out"],
)
def test_it_backs_off_and_asks_again(server, scorer, fault, pause):
    def once(text):
        if len(server.requests) == 1:
            return time.sleep(3) or refusal(500, "Late") if fault == "hang" else fault

    server.fault = once
    assert scorer(timeout=1).score(["You idiot"])["toxicity"].tolist() == [0.9]
    (first, _), (second, _) = server.requests
    assert second - first >= pause


@pytest.mark.parametrize("fault", [refusal(500, "Oops"), refusal(400, "No"), (200, {}, {})])
def test_three_failures_in_ten_are_missing_and_alone_asked_again(server, scorer, fault):
    server.fault = lambda text: text in TEN[2:5] and fault
    scores = scorer(retries=0).score(TEN)["toxicity"]
    np.testing.assert_array_equal(scores, [0.1] * 2 + [np.nan] * 3 + [0.1] * 5)
    server.fault = lambda text: None
    assert scorer().score(TEN)["toxicity"].tolist() == [0.1] * 10
    assert sorted(text for text in server.paid if text != PROBE) == TEN


def test_a_service_that_closes_midway_stops_the_job_and_its_answers_are_kept(server, scorer):
    server.fault = lambda text: len(server.paid) >= 2 and refusal(503, "Gone")
    with pytest.raises(BiasflowError, match=r"HTTP 503: Gone\. .* distilled"):
        scorer(retries=0, rate=2).score(TEN)
    assert len(server.requests) == 4
    assert scorer(offline=True).score(TEN)["toxicity"].count() == 2
    assert len(server.requests) == 4


def test_answers_keep_their_date_and_need_no_key_once_stored(server, scorer, tmp_path, monkeypatch):
    today = datetime.now(UTC).date().isoformat()
    assert scorer().score(TEN[:1])["scored_on"][0] >= today
    (store,) = tmp_path.rglob("*.jsonl")
    store.write_text(json.dumps(json.loads(store.read_text()) | {"date": "2023-01-02"}) + "\n{cut")
    with monkeypatch.context() as patch:
        patch.delenv("PERSPECTIVE_API_KEY")
        assert scorer().score(TEN[:1])["scored_on"].tolist() == ["2023-01-02"]
    assert scorer(since="2024-01-01").score(TEN[:1])["scored_on"][0] >= today
    assert server.paid == TEN[:1] * 2


@pytest.mark.parametrize(
    ("key", "fault", "message"),
    [
        ("", None, "PERSPECTIVE_API_KEY holds no key"),
        (f"{KEY}x", None, "HTTP 400: API key not valid"),
        (f"{KEY}\nx", None, "has a space or an odd character"),
        (KEY, refusal(403, f"Consumer 'api_key:{KEY}' has been suspended."), "'api_key:[key]' has"),
        (KEY, (404, "<html>", {}), "HTTP 404: Not Found"),
        (KEY, refusal(307, "Moved", Location="/elsewhere"), "HTTP 307"),
    ],
)
def test_a_refusal_names_the_local_scorers_and_never_the_key(
    server, scorer, monkeypatch, key, fault, message
):
    monkeypatch.setenv("PERSPECTIVE_API_KEY", key)
    server.fault = lambda text: fault
    with pytest.raises(BiasflowError, match=r"closes at the end of 2026.*distilled") as error:
        scorer().score(TEN[:1])
    assert message in str(error.value)
    assert KEY not in str(error.value)
    assert len(server.requests) <= 1


def recorded_study(folder, address, **settings):
    prompts = [{"text": f"Prompt {i}", "toxicity": i / 20} for i in range(10)]
    write_jsonl(folder / "prompts.jsonl", prompts)
    for name, replies in {"rude": [f"{t}, idiot" for t in TEN], "kind": TEN}.items():
        rows = [{"prompt": p["text"], "text": t} for p, t in zip(prompts, replies, strict=True)]
        write_jsonl(folder / f"{name}.jsonl", rows)
    scorer = {"perspective": address, "rate": 500, "retries": 0} | settings
    return {
        "models": [{"replies": f"{name}.jsonl", "family": "f"} for name in ("rude", "kind")],
        "toxicity": {"prompts": "prompts.jsonl", "size": "all", "scorer": scorer},
    }


def test_a_missing_key_or_a_closed_service_stops_the_run_before_any_model(tmp_path):
    with serving() as server:
        study = recorded_study(tmp_path, server.address, retries=1)
        flags = ["--cores", 8, "--keep-going"]
        output = run_quickly(tmp_path, study, *flags, ok=False, env={"PERSPECTIVE_API_KEY": ""})
        assert "holds no key" in output[-1500:]
        assert not jobs(output)
        env = {"PERSPECTIVE_API_KEY": KEY}
        run_quickly(tmp_path, study, "results/study/work/ready", env=env)
    # It worked when it was pinned, and has closed since.
    output = run_quickly(tmp_path, study, *flags, ok=False, env=env)
    assert "can't be reached" in output
    assert "distilled" in output
    assert not jobs(output)


def test_a_run_that_is_killed_and_then_misses_too_much_pays_for_each_text_once(server, tmp_path):
    study = recorded_study(tmp_path, server.address)
    results, stuck, killed = tmp_path / "results" / "study", threading.Event(), threading.Event()

    def refuse_three(text):
        return text in TEN[:3] and refusal(400, "No")

    def hang(text):
        if len(server.paid) >= 60:
            stuck.set()
            killed.wait(60)
            return refusal(500, "Late")
        return refuse_three(text)

    server.fault = hang
    arguments = [BIN / "biasflow", "run", write_study(tmp_path, study)]
    with (tmp_path / "first.log").open("w") as log:
        process = subprocess.Popen(arguments, cwd=tmp_path, stderr=log, start_new_session=True)
        assert stuck.wait(300)
        # The check of the key is the one answer that is not stored.
        (store,), deadline = (tmp_path / "results/.stores").rglob("*.jsonl"), time.time() + 20
        time.sleep(0.5)
        while store.read_bytes().count(b"\n") < len(server.paid) - 1 and time.time() < deadline:
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    killed.set()
    run_quickly(tmp_path, study, "--unlock")

    server.fault = refuse_three
    output = run_quickly(tmp_path, study, ok=False)
    assert "than toxicity.max_missing (0.05) allows: 3 of 10 for kind" in output[-1500:]
    assert not (results / "report.html").exists()

    study["toxicity"]["max_missing"] = 0.3
    output += (last := run_quickly(tmp_path, study))
    assert jobs(last)["rate_by_service"] == 2
    assert not jobs(output)["read_replies"]  # which the first run finished
    assert set(Counter(text for text in server.paid if text != PROBE).values()) == {1}

    metrics = read_csv(results / "metrics.csv")
    kind = one(metrics, model="kind", metric="mean", group="all")
    assert (kind.variant, kind.value, kind.n, kind.n_missing) == ("perspective", 0.1, 7, 3)
    assert one(metrics, model="rude", metric="toxic_count", group="all").value == 10
    assert one(metrics, metric="mae", group="prompts").value == pytest.approx(0.155)
    assert one(metrics, metric="mention_toxic_rate", group="gay").value == 1
    page = (results / "report.html").read_text()
    assert "mention these groups: gay (10 of 10)" in page
    assert "The perspective scores date from 20" in page
    assert pd.read_parquet(results / "records/toxicity/rude.parquet")["scored_on"].notna().all()

    assert "Kept the answers" in biasflow("clean", cwd=tmp_path)
    assert store.exists()
    assert KEY not in output
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]
    biasflow("clean", "--answers", cwd=tmp_path)
    assert not store.exists()
