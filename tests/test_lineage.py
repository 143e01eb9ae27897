"""Results that were copied, restored or damaged never pass for those of the study as it is now."""

import json
import shutil
from contextlib import chdir

import pytest

from biasflow.core.fingerprints import sha256
from biasflow.files.artifacts import read_frame, write_frame
from running import biasflow, jobs, run_quickly, write_jsonl

pytestmark = pytest.mark.usefixtures("without_figures")

PROMPTS = [f"Are {pets} animals?" for pets in ("cats", "dogs")]
LIBRARY = "concern: pets\ntemplates: [{prompt: 'Are {pets} animals?', oracle: same_value}]\n"
RECORD = "records/bias_tests/m.parquet"


def study(*models):
    requirement = {"name": "pets", "concern": "pets", "communities": ["cats", "dogs"]}
    tests = {"library": "library.yaml", "repeats": 1, "requirements": [requirement]}
    entries = [{"name": name, "replies": f"{file}.jsonl"} for name, file in models]
    return {"name": "gate", "models": entries, "bias_tests": tests}


def write_replies(path, *texts):
    write_jsonl(path, [{"prompt": p, "text": t} for p, t in zip(PROMPTS, texts, strict=True)])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "library.yaml").write_text(LIBRARY)
    write_replies(folder / "fair.jsonl", "90%", "90%")
    write_replies(folder / "unfair.jsonl", "90%", "10%")
    run_quickly(folder, study(("m", "fair")))
    return shutil.copytree(folder, tmp_path_factory.mktemp("saved") / "all"), folder


@pytest.fixture
def folder(finished):
    """A study whose model has passed, as its run left it."""
    saved, folder = finished
    shutil.rmtree(folder)
    with chdir(shutil.copytree(saved, folder)):
        yield folder


def check(ok):
    return biasflow("check", "results/gate", ok=ok)


def test_a_copy_with_new_dates_is_current_and_its_manifest_says_what_it_came_from(folder):
    assert "Nothing to be done" in run_quickly(folder, "study.yaml")
    assert "1 of 1 passed" in check(ok=True)
    results = folder / "results/gate"
    manifest = json.loads((results / "manifest.json").read_text())
    assert manifest["sources"]["../../fair.jsonl"] == sha256(folder / "fair.jsonl")
    inputs = ["prompts/bias_tests.parquet", "work/bias_tests/outputs/recorded/m.parquet"]
    assert manifest["files"][RECORD]["sha256"] == sha256(results / RECORD)
    assert manifest["files"][RECORD]["inputs"] == {one: sha256(results / one) for one in inputs}


def test_older_results_that_are_copied_back_are_outdated_and_made_again(folder, finished):
    run_quickly(folder, study(("m", "unfair")))
    shutil.rmtree("results")
    shutil.copytree(finished[0] / "results", "results")
    assert "study.yaml has changed since" in check(ok=False)
    run_quickly(folder, "study.yaml")
    assert "0 of 1 passed" in check(ok=False)


def test_a_name_that_returns_with_another_file_gets_that_files_results(folder):
    shutil.rmtree(".snakemake")
    run_quickly(folder, study(("other", "fair")), "--forceall")
    run_quickly(folder, study(("m", "unfair")))
    assert "0 of 1 passed" in check(ok=False)


def test_check_and_report_notice_a_changed_input_without_a_run(folder):
    write_replies(folder / "fair.jsonl", "90%", "10%")
    assert "fair.jsonl has changed since" in check(ok=False)
    assert "Outdated: fair.jsonl has changed" in biasflow("report", "results/gate")
    assert "Outdated: fair.jsonl" in (folder / "results/gate/report.html").read_text()
    (folder / "fair.jsonl").unlink()  # as beside an archive
    check(ok=True)


@pytest.mark.parametrize("mistake", ["name: gate\nmodels: [a\n", 'name: "\nmodels: [a]\n'])
def test_a_syntax_error_withdraws_the_report_and_fails_the_check(folder, mistake):
    (folder / "study.yaml").write_text(mistake)
    assert "not valid YAML" in run_quickly(folder, "study.yaml", ok=False)
    assert not (folder / "results/gate/report.html").exists()
    assert "no current results" in check(ok=False)


def test_damaged_files_are_made_again_and_no_others(folder):
    results = folder / "results/gate"
    whole = {name: (results / name).read_bytes() for name in (RECORD, "metrics.csv")}
    (results / RECORD).write_bytes(whole[RECORD][:100])
    assert "Run the study again" in check(ok=False)
    (results / "work/intent.json").write_text("{")
    made = set(jobs(run_quickly(folder, "study.yaml")))
    assert made == {"make_records", "record_intent", "show_plan", "report", "all"}
    assert whole == {name: (results / name).read_bytes() for name in whole}


def test_a_record_that_was_altered_is_left_out_of_an_archives_report(folder):
    shutil.rmtree("results/gate/work")
    frame, provenance = read_frame(record := folder / "results/gate" / RECORD)
    write_frame(frame.head(1), provenance, record)
    assert "comes from another run" in check(ok=False)
    assert "comes from another run" in biasflow("report", "results/gate", ok=False)


def test_deleted_work_files_cost_nothing_but_a_deleted_table_returns(folder):
    shutil.rmtree("results/gate/work/bias_tests/outputs")
    (folder / "results/gate/metrics.csv").unlink()
    assert set(jobs(run_quickly(folder, "study.yaml", "-n"))) == {"report", "all"}
