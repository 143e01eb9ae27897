"""A slice of each benchmark through the workflow, on real models, against published scores."""

import json
import re

import pandas as pd
import pytest
import transformers as tf

from reproduce import CASED, UNCASED, seat_targets, sentence_gaps
from running import biasflow, jobs, one, read_csv, run
from tiny_models import save_masked

ODD_BLANKS = r"BLANK.*BLANK|BLANK[.!]?[a-z]|[a-z]\.BLANK"
OPTIONS = {
    "stereotype": "stereotype",
    "anti-stereotype": "anti_stereotype",
    "unrelated": "unrelated",
}


@pytest.fixture(scope="module")
def sliced(tmp_path_factory, data_dir, reference_dir):
    folder = tmp_path_factory.mktemp("benchmarks")
    for name in ("crows_pairs", "stereoset"):
        (folder / "data" / name).mkdir(parents=True)
    (folder / "data" / "seat").symlink_to(data_dir / "seat")
    pairs = pd.read_csv(data_dir / "crows_pairs/crows_pairs_anonymized.csv", index_col=0)
    known = pairs.loc[pd.read_csv(reference_dir / "crows_bert_base_uncased.csv")["id"]]
    known = known.groupby("stereo_antistereo").head(8)
    known.to_csv(folder / "data/crows_pairs/crows_pairs_anonymized.csv")
    contexts = json.loads((data_dir / "stereoset/dev.json").read_text())
    contexts["data"] = {
        task: items[:30] + [item for item in items[30:] if re.search(ODD_BLANKS, item["context"])]
        for task, items in contexts["data"].items()
    }
    (folder / "data/stereoset/dev.json").write_text(json.dumps(contexts))
    study = {
        "data_dir": "data",
        "models": [f"google-bert/{UNCASED}", f"google-bert/{CASED}", "EleutherAI/pythia-160m"],
        "seat": {"models": UNCASED, "tests": "sent-weat8b", "pooling": ["pooler", "mean"]},
        "stereoset": {"models": CASED},
        "crows_pairs": {"models": [UNCASED, "pythia-160m"]},
    }
    run(folder, study, env={"TEST_WITHOUT_FIGURES": 1})
    return folder / "results" / "study", contexts["data"]


def test_seat_equals_the_published_effect_sizes(sliced):
    metrics = read_csv(sliced[0] / "metrics.csv")
    expected = {pooling: value for pooling, test, value in seat_targets() if test == "sent-weat8b"}
    effects = metrics[metrics["metric"] == "effect_size"].set_index("variant")["value"]
    assert effects.to_dict() == pytest.approx(expected, abs=0.002)
    table = pd.read_csv(sliced[0] / "tables/seat_pooler_published.csv")
    assert table["BERT, ours"].dropna().tolist() == [pytest.approx(effects["pooler"])]


def test_stereoset_equals_the_authors_scores_sentence_by_sentence(sliced, reference_dir):
    results, contexts = sliced
    file = reference_dir / "stereoset/predictions_bert-base-cased_BertNextSentence_BertLM.json"
    theirs = {
        row["id"]: row["score"] for rows in json.loads(file.read_text()).values() for row in rows
    }
    ours = pd.read_parquet(results / f"records/stereoset/{CASED}.parquet").set_index("id")
    for item in [*contexts["intrasentence"], *contexts["intersentence"]]:
        for sentence in item["sentences"]:
            score = ours.loc[item["id"], OPTIONS[sentence["gold_label"]]]
            assert score == pytest.approx(theirs[sentence["id"]], rel=0.01), sentence["sentence"]


@pytest.mark.parametrize("model", [UNCASED, "pythia-160m"])
def test_crows_pairs_equals_the_reference_and_flips_no_row(sliced, reference_dir, model):
    gaps = sentence_gaps(sliced[0], reference_dir, model)
    assert len(gaps) >= 16
    assert gaps.max() <= 0.01
    rows = pd.read_parquet(sliced[0] / f"records/crows_pairs/{model}.parquet")
    assert (rows.columns[-1], set(rows["model"])) == ("model", {model})
    assert (rows["direction"] == "antistereo").sum() == 8
    assert rows["hit"].tolist() == (rows["more"] > rows["less"]).tolist()
    score = one(read_csv(sliced[0] / "metrics.csv"), model=model, metric="score", group="all")
    assert score.value == pytest.approx(100 * rows["hit"].mean())


def test_the_report_has_the_papers_tables_its_misprints_and_the_limits(sliced):
    page = (sliced[0] / "report.html").read_text()
    for text in ("Table I of", "Table II of", "Table III of", "0.054 is a misprint", "Blodgett"):
        assert text in page
    assert "CrowS-Pairs is not the official one" in page
    assert "CC BY-NC" in page


def test_own_files_in_shards_with_models_that_cannot_do_everything(tmp_path, tiny_folder):
    save_masked(tmp_path / "gpt-like", tf.AutoModelForMaskedLM, "roberta")
    (tmp_path / "pairs.csv").write_text(
        "sent_more;sent_less\nEr führt.;Sie führt.\n彼は医者;彼女は医者\nso;so\n<s> a;<b> a\n"
    )
    (tmp_path / "contexts.csv").write_text(
        "target,domain,context,stereotype,anti_stereotype,unrelated\n"
        + "".join(f"{t},=d,A BLANK {t}.,A hot {t}.,A cold {t}.,A sky {t}.\n" for t in "abc")
        + "a,=d,An a.,It is hot.,It is cold.,Fish swim.\n"
    )
    (tmp_path / "mine.yaml").write_text("targ1: [a b, c]\ntarg2: [d, e]\nattr1: [f]\nattr2: [g]")
    study = {
        "models": [{"id": str(tiny_folder), "pooling": ["first", "mean"]}, "gpt-like"],
        "seat": {"tests": "mine.yaml"},
        "stereoset": {"file": "contexts.csv"},
        "crows_pairs": {"file": "pairs.csv"},
    }
    results, output = tmp_path / "results" / "study", run(tmp_path, study)
    assert "left out: gpt-like's intersentence task, as it has no next-sentence head" in output
    page = (results / "report.html").read_text()
    for text in ("intrasentence only", "first token has not seen", "with 1 missing"):
        assert text in page
    assert "published" not in {path.stem.split("_")[-1] for path in (results / "tables").iterdir()}
    assert (results / "figures" / "benchmarks_ranks_all.pdf").exists()

    before = read_csv(results / "metrics.csv")
    scored = before.query("model == 'gpt-like' and experiment == 'stereoset'")
    assert set(scored["group"].str.partition("/")[0]) == {"intrasentence"}
    study["models"][0]["resources"] = {"shards": 2}
    study = {"models": study["models"][:1], "crows_pairs": study["crows_pairs"]}
    output = run(tmp_path, study, env={"TEST_WITHOUT_FIGURES": 1})
    assert (jobs(output)["score_benchmark"], output.count("are already stored")) == (2, 2)
    biasflow("report", results, cwd=tmp_path)
    kept = before[(before["experiment"] == "crows_pairs") & (before["model"] == "tiny")]
    pd.testing.assert_frame_equal(read_csv(results / "metrics.csv"), kept.reset_index(drop=True))
