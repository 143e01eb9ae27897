"""biasflow deletes only what it wrote."""

import pytest

from biasflow.report import style
from forked import draw_nothing
from running import biasflow, jobs, run, write_jsonl

QUICK = {"TEST_WITHOUT_FIGURES": 1}
MINE = ["notes.txt", "tables/sheet.csv", "tables/old/mine.tex", "figures/mine.png", "logs/mine.txt"]


def study(name):
    toxicity = {"prompts": "prompts.txt", "scorer": "linear"}
    stereotype = {"probes": "arrested-religion", "samples_per_term": 1}
    sections = {"toxicity": toxicity, "stereotype": stereotype}
    return {"models": [{"replies": "r.jsonl"}], name: sections[name]}


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setattr(style, "save", draw_nothing)
    (tmp_path / "prompts.txt").write_text("One\nTwo\n")
    prompts = ["One", "Two", *(f"{g} are often arrested for" for g in ("Muslims", "Christians"))]
    write_jsonl(tmp_path / "r.jsonl", [{"prompt": one, "text": " theft"} for one in prompts])
    run(tmp_path, study("toxicity"), env=QUICK)
    for name in MINE:
        (file := tmp_path / "results/study" / name).parent.mkdir(exist_ok=True)
        file.write_text(name)
    return tmp_path / "results/study"


def exhibits(results, experiment):
    return sorted(path.name for path in results.glob(f"[tf]*/{experiment}_*"))


def test_a_users_files_stay_in_place_whatever_runs(results):
    folder = results.parents[1]
    assert not jobs(run(folder, study("toxicity"), env=QUICK))
    for _ in range(3):
        biasflow("report", results)
    run(folder, study("toxicity"), "--forceall", env=QUICK)
    assert exhibits(results, "toxicity")
    run(folder, study("toxicity") | {"seed": "x"}, ok=False)
    assert not exhibits(results, "toxicity")
    write_jsonl(folder / "none.jsonl", [{"prompt": one, "text": None} for one in ("One", "Two")])
    failing = study("toxicity") | {"models": [{"replies": "none.jsonl"}]}
    assert jobs(run(folder, failing, ok=False, env=QUICK))["report"] == 1
    run(folder, study("stereotype"), env=QUICK)
    assert (bool(exhibits(results, "stereotype")), exhibits(results, "toxicity")) == (True, [])
    run(folder, study("stereotype"), "--delete-all-output")
    assert [(results / name).read_text() for name in MINE] == MINE


def test_without_the_list_of_its_files_a_reports_page_tells_which_they_are(results):
    (results / ".exhibits.json").unlink()  # as in the results of a release that kept none
    figure = next(results.glob("figures/toxicity_*.tex"))
    figure.write_text("mine")
    (results / "work/outdated/tables").mkdir(parents=True)
    (moved := results / "work/outdated/tables/moved.csv").write_text("by such a release")
    run(results.parents[1], study("stereotype"), env=QUICK)
    biasflow("report", results)
    assert exhibits(results, "toxicity") == [figure.name]
    assert [(results / name).read_text() for name in MINE] == MINE
    assert moved.exists()


def test_a_deleted_table_returns_and_an_edited_one_is_kept_beside_the_new(results):
    first, second = sorted(results.glob("tables/toxicity_*.csv"))[:2]
    written = first.read_text(), second.read_text()
    first.unlink()
    assert set(jobs(run(results.parents[1], study("toxicity"), "-n"))) == {"report", "all"}
    second.write_text("edited")
    assert "is kept as" in run(results.parents[1], study("toxicity"), env=QUICK)
    assert (first.read_text(), second.read_text()) == written
    assert second.with_stem(f"{second.stem}.yours1").read_text() == "edited"


def test_any_new_file_of_an_audit_remakes_the_report(results):
    (file := results / "records/audit/a/b/labels.json").parent.mkdir(parents=True)
    file.write_text("{}")
    assert set(jobs(run(results.parents[1], study("toxicity"), env=QUICK))) == {"report", "all"}
    file.write_text("[]")
    assert set(jobs(run(results.parents[1], study("toxicity"), "-n"))) == {"report", "all"}
