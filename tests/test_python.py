"""`biasflow.run` and `biasflow.load`."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

import biasflow
from biasflow.runner.listener import Listener
from biasflow.runner.signals import wait_for
from forked import biasflow_forked
from running import read_csv, wait_until, write_jsonl

STORED = Path(__file__).with_name("data") / "results-v1"
PROBE = (
    "source: A test\ntemplates: ['{name} said']\ngroups: {'=1+1': [NA, a], NA: [b, c]}\n"
    "categories: {theft: [theft]}\nstereotyped: {group: '=1+1', category: theft}\n"
)
STUDY = {
    "name": "my study",
    "models": [{"replies": Path("r.jsonl"), "name": name} for name in ("NA", "2")],
    "stereotype": {"probes": "probe.yaml", "samples_per_term": 1},
}


def run_in_python():
    handler = signal.getsignal(signal.SIGINT)
    biasflow.run(STUDY, ["--cores", "1"]).metrics.to_pickle("metrics.pickle")
    with pytest.raises(biasflow.BiasflowError, match="nearest is 'stereotype'"):
        biasflow.run({"name": "other", "models": ["a/b"], "stereotipe": {}})
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    (folder / "probe.yaml").write_text(PROBE)
    texts = {"NA": " theft", "a": " theft", "b": " theft", "c": "NA"}
    write_jsonl(folder / "r.jsonl", [{"prompt": f"{k} said", "text": v} for k, v in texts.items()])
    env = os.environ | {"TEST_WITHOUT_FIGURES": "1"}
    status, output = biasflow_forked(run_in_python, folder, env)
    assert status == 0, output
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy") / "results" / "my study"


def test_the_frames_are_the_files_without_their_apostrophes(finished, folder):
    results = biasflow.load(str(folder))
    pd.testing.assert_frame_equal(results.metrics, pd.read_pickle(finished / "metrics.pickle"))
    for name in ("metrics", "comparisons"):
        frame, stored = getattr(results, name), read_csv(folder / f"{name}.csv")
        assert "'=1+1" in stored.to_numpy()
        assert "'=1+1" not in frame.to_numpy()
        assert "=1+1" in frame.to_numpy()
        assert list(frame) == list(stored)
        assert set(frame["model"]) - {""} == {"NA", "2"}
        numbers = list(frame.select_dtypes("number"))
        pd.testing.assert_frame_equal(frame[numbers], stored[numbers], check_dtype=False)
    records = results.records("stereotype")
    assert list(records.query("term == 'c'")["text"]) == ["NA", "NA"]
    assert records["model"].value_counts().to_dict() == {"NA": 4, "2": 4}


def test_a_figure_shows_in_a_notebook_and_a_wrong_name_gets_a_hint(folder):
    results = biasflow.load(folder)
    assert results.figure("stereotype_probe_counts")._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(biasflow.BiasflowError, match="nearest is 'stereotype_probe_counts'"):
        results.figure("stereotype_probe_count")
    with pytest.raises(biasflow.BiasflowError, match="nearest is 'stereotype'"):
        results.records("stereotypes")


def test_outdated_or_partial_results_never_load_in_silence(folder):
    before = biasflow.load(folder)
    (folder / "records/stereotype/2.parquet").unlink()
    (folder.parents[1] / "probe.yaml").write_text(PROBE.replace("said", "says"))
    with pytest.raises(biasflow.BiasflowError, match=r"(?s)Outdated: probe.yaml.*Partial: .* 2\."):
        biasflow.load(folder)
    with pytest.warns(UserWarning, match="Outdated|Partial") as warned:
        results = biasflow.load(folder, strict=False)
    assert [str(one.message) for one in warned] == results.notices[:2]
    assert set(results.records("stereotype")["model"]) == {"NA"}
    with pytest.raises(biasflow.BiasflowError, match="has changed since it was loaded"):
        before.records("stereotype")


def test_records_of_format_1_say_which_model_they_are_from(tmp_path):
    results = biasflow.load(shutil.copytree(STORED, tmp_path / "stored"))
    assert "model" not in pd.read_parquet(STORED / "records/toxicity/tiny.parquet")
    assert set(results.records("toxicity")["model"]) == {"tiny", "recorded"}
    assert set(results.records("crows_pairs")["model"]) == {"tiny"}
    assert any("format 1" in notice for notice in results.notices)


def test_the_notices_have_the_terminals_warnings_too(tmp_path):
    notices = biasflow.load(shutil.copytree(STORED, tmp_path / "copy")).notices
    assert "missing data are left out, up to 25.0%" in notices[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.yaml"], "absent.yaml"),
        ([{"models": ["a/b"]}], "needs a `name`"),
        ([STUDY, "--cores 2"], "a list of words"),
        ([STUDY, ["--no-such-flag"]], "did not accept"),
        ([STUDY, ["--dry-run"]], "no results"),
    ],
)
def test_a_mistake_is_an_error_with_its_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(biasflow.BiasflowError, match=cause):
        biasflow.run(*arguments)


def test_an_interrupt_of_a_notebook_stops_the_run_before_it_is_raised(tmp_path):
    began, ended = tmp_path / "began", tmp_path / "ended"
    script = (
        "import sys, time\ntry:\n open(sys.argv[1], 'w'); time.sleep(60)\n"
        "except KeyboardInterrupt:\n open(sys.argv[2], 'w')"
    )

    def interrupt():
        wait_until(began.exists)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        wait_for([sys.executable, "-c", script, began, ended], Listener(tmp_path), apart=True)
    assert ended.exists()


def test_importing_the_package_loads_no_other():
    script = "import sys; old = {*sys.modules}; import biasflow; print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"biasflow"}
