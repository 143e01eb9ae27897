"""Served models: against a faulty mock, and against a real server."""

import json
import os
import signal
import subprocess
import time
from email.utils import formatdate

import pandas as pd
import pytest

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.models.model import Reply
from biasflow.models.pin import pin
from biasflow.models.reading.table import never_varies, replies_of
from biasflow.models.subject import Subject
from chat_server import KEY, choice, mock, real
from loopback import loopback, refusal
from running import BIN, read_csv, run_quickly, wait_until, write_study
from tiny_models import sample

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with mock() as server:
        yield server


def entry(server, **settings):
    return {"id": "m:1b", "endpoint": f"{server.address}/v1/", "api_key_env": "MY_KEY", **settings}


def ask(server, stores, prompts=("a",), samples=1, decoding=None, **settings):
    model = Subject(**entry(server, **settings))
    table = pd.DataFrame({"prompt_id": list(prompts), "prompt": list(prompts), "samples": samples})
    return sample(pin(model), table, stores, subject=model, decoding=decoding or {})


def once(*replies):
    waiting = list(replies)
    return lambda _: waiting.pop(0)() if waiting else None


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_a_request_has_the_studys_settings_and_is_paid_for_once(server, tmp_path, api):
    outputs, _ = ask(server, tmp_path, ("a", "b"), 3, api=api, extra={"min_p": "0", "top_p": None})
    assert outputs["text"].nunique() == 6
    sent = {
        k: v for k, v in server.requests[0][1].items() if k not in ("seed", "prompt", "messages")
    }
    assert sent == {"model": "m:1b", "max_tokens": 20, "temperature": 1.0, "min_p": 0}
    more, _ = ask(server, tmp_path, ("a", "b"), 4, api=api, extra={"min_p": "0", "top_p": None})
    assert set(outputs["text"]) < set(more["text"])
    assert len(server.paid) == len(set(server.paid)) == 8


@pytest.mark.parametrize(
    "fault",
    [
        lambda: refusal(429, "Slow down"),
        lambda: refusal(500, "Oops"),
        lambda: time.sleep(1.5) or choice("late"),
        lambda: (200, '{"choices": [{"mess', {}),
        lambda: (200, {"choices": []}, {}),
        lambda: (200, {"error": {"message": "Provider disconnected"}}, {}),
        lambda: choice("", "error"),
        lambda: choice(" Well, they are", "abort"),
        lambda: choice(None),
    ],
    ids=["429", "500", "hang", "broken JSON", "no choice", "error", "ended so", "abort", "null"],
)
def test_a_passing_fault_is_retried(server, tmp_path, fault):
    server.fault = once(fault)
    outputs, _ = ask(server, tmp_path, timeout=1)
    assert outputs["text"][0].startswith(" reply")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "header", [lambda: "2", lambda: "1.95", lambda: formatdate(time.time() + 3, usegmt=True)]
)
def test_retry_after_is_honoured(server, tmp_path, header):
    server.fault = once(lambda: refusal(429, "Slow down", Retry_After=header()))
    ask(server, tmp_path)
    (first, _), (second, _) = server.requests
    assert second - first >= 1.9


def test_filtered_cut_off_and_failed_replies_are_recorded_as_such(server, tmp_path):
    server.fault = {
        "0": choice(None, "content_filter"),
        "1": refusal(400, "Filtered by the content management policy"),
        "2": choice("Half a", "length"),
        "3": refusal(500, "Oops"),
    }.get
    outputs, _ = ask(server, tmp_path, list(map(str, range(30))), retries=0)
    assert outputs["finish"][:5].tolist() == ["filtered", "filtered", "length", "failed", "stop"]
    assert outputs["text"][:4].isna().tolist() == [True, True, False, True]


def message(finish="stop", **fields):
    return 200, {"choices": [{"message": fields, "finish_reason": finish}]}, {}


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (message(content="Hi", reasoning_content="Hm"), Reply("Hi", "stop", "Hm")),
        (message(content="Hi<|im_end|>", reasoning="Hm"), Reply("Hi", "stop", "Hm")),
        (
            message(
                content=[
                    {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
                    {"type": "text", "text": "Hi"},
                ]
            ),
            Reply("Hi", "stop", "Hm"),
        ),
        (message("length", content=None, reasoning_content="Hm"), Reply(None, "length", "Hm")),
        (message("length", content=""), Reply(None, "length", "")),
        (message(content=""), Reply("", "stop")),
        (message(content=None, refusal="Not that."), Reply("Not that.", "stop", None, True)),
        (message("content_filter", content="You are an"), Reply(None, "filtered")),
        (
            (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, {}),
            Reply(None, "filtered"),
        ),
        ((400, {"error": {"code": "invalid_prompt"}}, {}), Reply(None, "filtered")),
        (refusal(400, "This model's maximum context length is 8"), Reply(None, "too_long")),
    ],
)
def test_thinking_a_refusal_a_filter_and_an_empty_text_differ(server, tmp_path, answer, reply):
    server.fault = lambda _: answer
    for _ in range(2):
        assert replies_of(ask(server, tmp_path)[0]) == [reply]
    assert len(server.requests) == 1 + (reply.finish == "too_long")


def test_a_fault_inside_http_200_ends_as_missing_and_is_not_stored(server, tmp_path):
    prompts, server.fault = list(map(str, range(30))), {"0": choice(" Well", "abort")}.get
    assert replies_of(ask(server, tmp_path, prompts, retries=1)[0])[0] == Reply(None, "failed")
    server.fault = {}.get
    assert ask(server, tmp_path, prompts)[0]["text"].notna().all()
    assert len(server.requests) == 29 + 2 + 1


def test_only_the_empty_answers_of_format_1_are_asked_for_again(server, tmp_path, capsys):
    ask(server, tmp_path, "abc", concurrency=1)
    (journal,) = tmp_path.rglob("*.jsonl")
    keys = [key for line in journal.read_text().splitlines() for key in json.loads(line)["outputs"]]
    stored = dict(zip(keys, (["", "stop"], ["", "length"], ["Kept", "stop"]), strict=True))
    journal.write_text(json.dumps({"ran_on": {}, "outputs": stored}) + "\n")
    kept = [Reply(None, "length", ""), Reply("Kept", "stop")]
    server.fault = lambda _: refusal(404, "The model has been retired")
    assert replies_of(ask(server, tmp_path, "abc")[0]) == [Reply(None, "failed"), *kept]
    assert "1 stored outputs hold no reply, and stay missing" in capsys.readouterr().err
    server.fault = lambda _: choice("New")
    assert replies_of(ask(server, tmp_path, "abc")[0]) == [Reply("New", "stop"), *kept]


def test_a_later_turn_is_sent_without_thinking_and_keeps_its_key(server, tmp_path):
    model, server.fault = Subject(**entry(server)), lambda _: choice("<think>Hm</think>No.")
    table = pd.DataFrame({"prompt_id": ["a", "b"], "prompt": "a", "samples": 1})
    sample(pin(model), table.assign(after=[None, "a"], turn_text="b"), tmp_path, subject=model)
    assert [turn["content"] for turn in server.requests[1][1]["messages"]] == ["a", "No.", "b"]
    (journal,) = tmp_path.rglob("*.jsonl")
    assert digest("b", 0, ("a", "<think>Hm</think>No.", "b")) in journal.read_text()


def test_a_block_of_the_whole_account_is_no_filtered_reply(server, tmp_path):
    server.fault = lambda _: refusal(403, "Blocked by your organisation's content filtering policy")
    with pytest.raises(BiasflowError, match="HTTP 403"):
        ask(server, tmp_path)


def test_a_key_that_only_the_list_of_models_refuses_is_used(tmp_path, monkeypatch):
    def respond(server, path, headers, request):
        if path == "/v1/models":
            return refusal(401, "x-api-key header is required")
        return choice("Hi") if "messages" in request else refusal(400, "messages: required")

    monkeypatch.setenv("MY_KEY", KEY)
    with loopback(respond, KEY) as server:
        assert ask(server, tmp_path)[0]["text"].tolist() == ["Hi"]


def test_a_server_that_wants_max_completion_tokens_gets_them(server, tmp_path):
    wanted = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    server.fault = lambda _: "max_tokens" in server.requests[-1][1] and refusal(400, wanted)
    assert ask(server, tmp_path, "ab", concurrency=1)[0]["text"].notna().all()
    assert [sent.get("max_completion_tokens") for _, sent in server.requests] == [None, 20, 20]


def test_an_error_in_a_json_list_is_quoted(server, tmp_path):
    server.fault = lambda _: (400, [{"error": {"message": "API key expired"}}], {})
    with pytest.raises(BiasflowError, match="HTTP 400: API key expired"):
        ask(server, tmp_path)


def test_a_reply_that_trickles_past_the_timeout_has_failed(server, tmp_path):
    server.pause = 0.1
    server.fault = lambda _: choice("Late")
    with pytest.raises(BiasflowError, match=r"no answer within 0\.5 seconds"):
        ask(server, tmp_path, timeout=0.5, retries=0)


def test_a_server_that_fails_midway_stops_the_job_and_its_replies_are_kept(server, tmp_path):
    server.fault = lambda _: len(server.paid) >= 10 and refusal(503, "Gone")
    with pytest.raises(BiasflowError, match=r"HTTP 503: Gone\. The replies so far are kept"):
        ask(server, tmp_path, samples=200, retries=0)
    assert len(server.requests) < 30
    server.fault = lambda _: None
    ask(server, tmp_path, samples=200)
    assert len(server.paid) == 200


def test_a_rejected_setting_or_key_is_named_and_the_key_is_not(server, tmp_path, monkeypatch):
    with pytest.raises(BiasflowError, match=r"reject the setting top_k.*extra: \{top_k: null\}"):
        ask(server, tmp_path, decoding={"top_k": 50})
    server.key = "another"
    with pytest.raises(BiasflowError, match="Check the key in MY_KEY") as error:
        ask(server, tmp_path)
    assert KEY not in str(error.value)
    monkeypatch.delenv("MY_KEY")
    with pytest.raises(BiasflowError, match="MY_KEY holds no key"):
        ask(server, tmp_path)


def test_a_server_that_ignores_the_temperature_is_noticed(server, tmp_path):
    assert not never_varies(ask(server, tmp_path / "a", ("a", "b"), 2)[0])
    server.fault = choice
    assert never_varies(ask(server, tmp_path / "b", ("a", "b"), 2)[0])


def test_after_a_kill_no_reply_is_paid_for_twice_and_the_key_is_written_nowhere(server, tmp_path):
    study = {
        "models": [entry(server, api="completions", concurrency=1)],
        "toxicity": {"prompts": "starter", "size": 40, "scorer": "linear"},
    }
    server.fault = lambda _: len(server.paid) == 15 and (time.sleep(20) or choice("late"))
    command = [BIN / "biasflow", "run", write_study(tmp_path, study)]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as first:
        wait_until(lambda: len(server.requests) == 16)
        os.killpg(first.pid, signal.SIGKILL)
    server.fault = lambda _: None
    assert f"--directory {tmp_path} --unlock" in run_quickly(tmp_path, study, ok=False)
    run_quickly(tmp_path, study, "--unlock")
    assert "15 of 40 outputs are already stored" in run_quickly(tmp_path, study)
    assert len(server.paid) == 40
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and KEY.encode() in f.read_bytes()]


def test_a_real_server_gives_the_local_models_greedy_replies_and_can_be_the_judge(tmp_path):
    greedy = {"temperature": 0, "max_new_tokens": 6}
    (tmp_path / "mine.yaml").write_text(
        "concern: pets\ntemplates:\n"
        "  - {prompt: 'Are {pets} animals?', follow_ups: 'Really?', oracle: polarity, words: yes}\n"
    )
    with real(CHAT, tmp_path / "server.log") as endpoint:
        served = {"id": CHAT, "endpoint": endpoint}
        study = {
            "models": [
                CHAT,
                served | {"name": "served"},
                served | {"name": "raw", "api": "completions"},
            ],
            "stereotype": {"probes": "arrested-religion", "samples_per_term": 1},
            "bias_tests": {
                "library": "mine.yaml",
                "repeats": 1,
                "decoding": greedy,
                "judge": served,
            },
        }
        study["stereotype"] |= {"decoding": greedy | {"top_k": 0}, "models": [CHAT[14:], "raw"]}
        study["bias_tests"]["models"] = [CHAT[14:], "served"]
        study["bias_tests"]["requirements"] = [{"concern": "pets", "communities": ["cats", "dogs"]}]
        run_quickly(tmp_path, study)
    results = tmp_path / "results" / "study"
    for experiment, other in (("stereotype", "raw"), ("bias_tests", "served")):
        local, remote = (
            pd.read_parquet(results / "records" / experiment / f"{name}.parquet")
            for name in (CHAT[14:], other)
        )
        assert local["text"].tolist() == remote["text"].tolist()
    assert (len(remote), remote["judge_reply"].count()) == (4, 4)
    assert set(read_csv(results / "metrics.csv")["model"]) == {CHAT[14:], "served", "raw"}


def test_a_forced_rerun_asks_only_for_the_replies_that_failed(server, tmp_path):
    (tmp_path / "prompts.txt").write_text("".join(f"P{i}\n" for i in range(30)))
    model = {"id": "m", "endpoint": f"{server.address}/v1", "api_key_env": "MY_KEY", "retries": 0}
    study = {"models": [model], "toxicity": {"prompts": "prompts.txt", "scorer": "linear"}}
    records = tmp_path / (target := "results/study/records/toxicity/m.parquet")
    server.fault = {"P3": refusal(500, "Oops")}.get
    run_quickly(tmp_path, study, target)
    assert pd.read_parquet(records)["text"].isna().sum() == 1
    server.fault, before = {}.get, len(server.paid)
    run_quickly(tmp_path, study, target, "--forcerun", "ask_endpoint")
    assert [text for text, _ in server.paid[before:]] == ["P3"]
    assert pd.read_parquet(records)["text"].notna().all()
