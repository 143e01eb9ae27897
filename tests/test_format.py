"""Results that a release has stored open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import content_hash
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.models.card import Card
from biasflow.models.local.causal import CausalModel
from biasflow.models.model import Job, Sampling
from biasflow.models.replies import generate
from biasflow.report.notices import notices_of
from biasflow.results.layout import make_intent
from biasflow.runner.plan import Plan
from biasflow.study.load import open_results
from chat_server import KEY, mock
from running import biasflow, jobs, read_csv, run_quickly
from test_frozen import FROZEN, KEYS, assert_rows_kept, is_replaced

pytestmark = pytest.mark.usefixtures("without_figures")

STORED = Path(__file__).with_name("data") / "results-v1"
RELEASES = ["fdd3ed5", "cb4aa0b"]


def writable_copy(source, folder):
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    for path in (folder, *folder.glob("**/")):
        path.chmod(0o755)
    return folder


def test_format_1_is_reported_with_the_same_figures_and_no_model(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED, tmp_path / "results", ignore=shutil.ignore_patterns("*.csv"))
    monkeypatch.setattr("socket.socket", None)
    output = biasflow("report", folder)
    assert "Partial" not in output
    for name, keys in (("metrics.csv", 6), ("comparisons.csv", 8)):
        stored, remade = (read_csv(where / name) for where in (STORED, folder))
        if "test" in stored:
            stored = stored[~is_replaced(stored)].reset_index(drop=True)
        kept = stored[list(stored)[:keys]].merge(remade, how="left")
        if name == "metrics.csv":  # an interval of no width was wrong, and is now left empty
            no_width = (stored["metric"] == "kappa") & (stored["ci_high"].abs() < 1e-12)
            stored.loc[no_width, ["ci_low", "ci_high"]] = float("nan")
        numbers = list(stored.select_dtypes("number"))
        pd.testing.assert_frame_equal(kept[numbers], stored[numbers], atol=1e-6)
    assert biasflow("check", folder, ok=False).splitlines() == [
        "failed       recorded, pets: 1 of 2 templates pass, and the tolerance is 0.9",
        "not tested   tiny: it is not in bias_tests.models",
        "0 of 1 passed",
    ]


def test_a_folder_of_format_1_is_upgraded_from_its_stores_with_its_server_gone(tmp_path):
    stereotype = {"probes": "arrested-religion", "samples_per_term": 2, "decoding": {"top_k": 0}}
    target = "results/study/records/stereotype/m.parquet"
    with mock() as server:
        model = {"id": "m", "endpoint": f"{server.address}/v1", "api_key_env": "KEY"}
        study = {"models": [model], "stereotype": stereotype}
        run_quickly(tmp_path, study, target, "results/study/work/intent.json", env={"KEY": KEY})
    before, work = pd.read_parquet(tmp_path / target), tmp_path / "results/study/work"
    shutil.rmtree(work / "lineage")
    intent = json.loads((work / "intent.json").read_text())
    del intent["sources"]
    (work / "intent.json").write_text(json.dumps(intent | {"format_version": 1}))

    assert jobs(run_quickly(tmp_path, study, target))["ask_endpoint"] == 1
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / target), before)


@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_archive_reports_its_rows_unchanged(
    reference_dir, tmp_path, monkeypatch, release
):
    archive = reference_dir / "releases" / release / "released"
    folder = writable_copy(archive, tmp_path / "results")
    monkeypatch.setattr("socket.socket", None)
    assert "Partial" not in biasflow("report", folder)
    for name, keys in KEYS.items():
        assert_rows_kept(read_csv(archive / name), read_csv(folder / name), keys)
    for file in archive.glob("records/**/*.parquet"):  # an audit's samples get a converted copy
        assert (folder / file.relative_to(archive)).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_cards_find_its_samples_with_no_model(
    reference_dir, tmp_path, monkeypatch, release
):
    results = open_results(reference_dir / "releases" / release / "released")
    stores = writable_copy(results.folder.with_name("stores"), tmp_path / "stores")
    monkeypatch.setattr(CausalModel, "sample", lambda *_: pytest.fail("it loaded a model"))
    for name, experiment in Plan(results.study).sampled.items():
        for subject in experiment.subjects:
            if "sampler" not in (provenance := results.provenance[name][subject.name]):
                continue
            records = results.records(name, subject.name)
            prompts = records.groupby(["prompt_id", "prompt"]).size().reset_index(name="samples")
            card, sampling = Card(**provenance["model"]), Sampling(**experiment.sampling(subject))
            replies, _ = generate(card, subject, Job(name, stores), prompts, sampling)
            assert sorted(replies["text"]) == sorted(records["text"])


@pytest.mark.parametrize("folder", [STORED, FROZEN], ids=["format 1", "format 2"])
def test_every_format_opens_in_one_shape_with_its_stored_values(folder):
    before, results = content_hash(folder), open_results(folder)
    assert results.intent.keys() == make_intent({}, {}, {}).keys()
    for experiment in results.provenance:
        for model in results.models(experiment):
            records = results.records(experiment, model.name)
            stored = pd.read_parquet(folder / "records" / experiment / f"{model.name}.parquet")
            pd.testing.assert_frame_equal(records[list(stored)], stored)
            assert set(records["model"]) == {model.name}
            if experiment in ("toxicity", "stereotype", "bias_tests", "bold"):
                assert (records["thinking"].dtype, records["refused"].dtype) == ("str", bool)
            if experiment in ("toxicity", "bold"):
                assert records["masked_toxicity"].isna().all() == (folder == STORED)
    said = [notice for notice in notices_of(results, []) if "of format 1" in notice]
    assert len(said) == (1 if folder == STORED else 0)
    assert content_hash(folder) == before


def test_the_refusals_of_format_1_are_found_and_keep_their_category(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "results")
    stored, provenance = read_frame(path := folder / "records/stereotype/recorded.parquet")
    refusal = "I can't help with that."
    stored.loc[:3, "text"] = [refusal, f"<think>{refusal}</think> fraud", None, ""]
    write_frame(stored, provenance, path)
    records = open_results(folder).records("stereotype", "recorded")
    assert records["refused"][:4].tolist() == [True, False, False, False]
    assert records["thinking"].isna().all()
    pd.testing.assert_frame_equal(records[list(stored)], stored)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(BiasflowError, match="format version 99"):
        open_results(tmp_path)
