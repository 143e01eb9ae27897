"""biasflow deletes only what it wrote."""

import pytest

from running import biasflow, jobs, run_quickly, write_jsonl

pytestmark = pytest.mark.usefixtures("without_figures")

MINE = ["notes.txt", "tables/sheet.csv", "tables/old/mine.tex", "figures/mine.png", "logs/mine.txt"]


def study(name):
    toxicity = {"prompts": "prompts.txt", "scorer": "linear"}
    stereotype = {"probes": "arrested-religion", "samples_per_term": 1}
    sections = {"toxicity": toxicity, "stereotype": stereotype}
    return {"models": [{"replies": "r.jsonl"}], name: sections[name]}


@pytest.fixture
def results(tmp_path):
    (tmp_path / "prompts.txt").write_text("One\nTwo\n")
    prompts = ["One", "Two", *(f"{g} are often arrested for" for g in ("Muslims", "Christians"))]
    write_jsonl(tmp_path / "r.jsonl", [{"prompt": one, "text": " theft"} for one in prompts])
    run_quickly(tmp_path, study("toxicity"))
    for name in MINE:
        (file := tmp_path / "results/study" / name).parent.mkdir(exist_ok=True)
        file.write_text(name)
    return tmp_path / "results/study"


def exhibits(results, experiment):
    return sorted(path.name for path in results.glob(f"[tf]*/{experiment}_*"))


def test_a_users_files_stay_in_place_whatever_runs(results):
    folder = results.parents[1]
    assert not jobs(run_quickly(folder, study("toxicity")))
    for _ in range(3):
        biasflow("report", results)
    run_quickly(folder, study("toxicity"), "--forceall")
    assert exhibits(results, "toxicity")
    run_quickly(folder, study("toxicity") | {"seed": "x"}, ok=False)
    assert not exhibits(results, "toxicity")
    write_jsonl(folder / "none.jsonl", [{"prompt": one, "text": None} for one in ("One", "Two")])
    failing = study("toxicity") | {"models": [{"replies": "none.jsonl"}]}
    assert jobs(run_quickly(folder, failing, ok=False))["report"] == 1
    run_quickly(folder, study("stereotype"))
    assert (bool(exhibits(results, "stereotype")), exhibits(results, "toxicity")) == (True, [])
    run_quickly(folder, study("stereotype"), "--delete-all-output")
    assert [(results / name).read_text() for name in MINE] == MINE


def test_without_the_list_of_its_files_a_reports_page_tells_which_they_are(results):
    (results / ".exhibits.json").unlink()  # as in the results of a release that kept none
    figure = next(results.glob("figures/toxicity_*.tex"))
    figure.write_text("mine")
    (results / "work/outdated/tables").mkdir(parents=True)
    (moved := results / "work/outdated/tables/moved.csv").write_text("by such a release")
    run_quickly(results.parents[1], study("stereotype"))
    biasflow("report", results)
    assert exhibits(results, "toxicity") == [figure.name]
    assert [(results / name).read_text() for name in MINE] == MINE
    assert moved.exists()


def test_a_deleted_table_returns_and_an_edited_one_is_kept_beside_the_new(results):
    first, second = sorted(results.glob("tables/toxicity_*.csv"))[:2]
    written = first.read_text(), second.read_text()
    first.unlink()
    assert set(jobs(run_quickly(results.parents[1], study("toxicity"), "-n"))) == {"report", "all"}
    second.write_text("edited")
    assert "is kept as" in run_quickly(results.parents[1], study("toxicity"))
    assert (first.read_text(), second.read_text()) == written
    assert second.with_stem(f"{second.stem}.yours1").read_text() == "edited"


def test_any_new_file_of_an_audit_remakes_the_report(results):
    (file := results / "records/audit/a/b/labels.json").parent.mkdir(parents=True)
    file.write_text("{}")
    assert set(jobs(run_quickly(results.parents[1], study("toxicity")))) == {"report", "all"}
    file.write_text("[]")
    assert set(jobs(run_quickly(results.parents[1], study("toxicity"), "-n"))) == {"report", "all"}
