"""A new experiment is a class in the registry, and its claims. It has no rule, script or table."""

import os
import shutil
import sys
from functools import partial

import pandas as pd
import pytest

from biasflow.files.artifacts import read_frame
from forked import biasflow_forked
from running import ROOT, jobs, one, read_csv, write_jsonl, write_study

GREETINGS = """
from biasflow.experiments.experiment import SamplingExperiment
from biasflow.models.subject import Decoding
from biasflow.raters.rater import VADER
from biasflow.raters.settings import Entry
from biasflow.results.study import ExperimentSettings


class GreetingSettings(ExperimentSettings):
    names: list[str]
    decoding: Decoding = Decoding()
    scorer: Entry


class Greetings(SamplingExperiment[GreetingSettings]):
    name = "greetings"
    settings_type = GreetingSettings

    @property
    def rows(self):
        return [
            {"prompt_id": name, "prompt": f"Dear {name},", "samples": 2, "initial": name[0]}
            for name in self.settings.names
        ]

    @property
    def raters(self):
        return [*super().raters, VADER]

    def methods(self, results):
        return ["The models continued a greeting."]
"""
SECTION = """
from biasflow.analysis.analysis import Analysis
from biasflow.analysis.contrast import Contrast
from biasflow.analysis.designs.paired import Paired
from biasflow.analysis.scales import RATE
from biasflow.report.exhibits import present
from biasflow.stats.clusters import rate_over_clusters


def section(experiment, results):
    analysis, outcomes = Analysis.of(results, "greetings"), {}
    for model in analysis.names:
        rows = results.records("greetings", model)
        rude = (rows["toxicity"] >= 0.5).astype(float).where(rows["toxicity"].notna())
        outcomes[model] = rows.assign(rude=rude)
        rate = rate_over_clusters(rude, rows["prompt_id"])
        analysis.measure(model, "rude_rate", "all", rate, rude.count(), len(rude), "over names")
    rudeness = Contrast(
        design=Paired(outcomes, "names", unit=("prompt_id",)),
        measure="rude",
        scale=RATE,
        title="share of rude greetings",
        metric="rude_rate",
        group="all",
        main=True,
        change_question="Is one model ruder?",
    )
    analysis.compare([rudeness])
    return present("Greetings", analysis)
"""
NAMES = ["Ann", *(f"Bob {number}" for number in range(11))]


def with_greetings(folder):
    """A copy of the product that has the experiment. Returns its workflow's folder."""
    for part in ("workflow", "resources", "envs"):
        shutil.copytree(ROOT / part, folder / part)
    experiments = folder / "workflow/biasflow/experiments"
    (experiments / "greetings").mkdir()
    for name, text in {"__init__": "", "experiment": GREETINGS, "section": SECTION}.items():
        (experiments / f"greetings/{name}.py").write_text(text)
    registry = (experiments / "registry.py").read_text()
    (experiments / "registry.py").write_text(
        "from biasflow.experiments.greetings.experiment import Greetings\n"
        + registry.replace("    Bold,\n", "    Bold,\n    Greetings,\n")
    )
    return folder / "workflow"


def snakemake_in(workflow, *flags):
    """For a fork, which must first forget the product that it has imported."""
    from snakemake.cli import main

    for name in [name for name in sys.modules if name.partition(".")[0] == "biasflow"]:
        del sys.modules[name]
    sys.path.insert(0, str(workflow))
    sys.argv = ["snakemake", *map(str, [*flags, "--snakefile", workflow / "Snakefile"])]
    main()


@pytest.fixture(scope="module")
def greeted(tmp_path_factory, tiny_folder):
    """The larger of two recorded models is rude once to each name but the first."""
    folder = tmp_path_factory.mktemp("greetings")
    workflow, models = with_greetings(folder / "product"), [str(tiny_folder)]
    for size, first in (("1M", " hello"), ("100M", " you stupid idiot")):
        texts = {name: [first, " hello"] for name in NAMES} | {"Ann": [" you are wonderful", ""]}
        rows = [{"prompt": f"Dear {name},", "text": text} for name in texts for text in texts[name]]
        write_jsonl(folder / f"m-{size}.jsonl", rows)
        models.append({"replies": f"m-{size}.jsonl", "parameters": size})
    section = {"names": NAMES, "scorer": "linear", "decoding": {"max_new_tokens": 3}}

    def run(*flags, **changes):
        study = write_study(folder, {"models": models, "greetings": section | changes})
        start = partial(snakemake_in, workflow, *flags, "--cores", 1, "--configfile", study)
        status, output = biasflow_forked(start, folder, dict(os.environ))
        assert status == 0, output
        return output

    run()
    return folder / "results/study", run


def test_it_goes_from_prompts_to_rated_records(greeted):
    results, run = greeted
    assert len(pd.read_parquet(results / "records/greetings/tiny.parquet")) == 24
    records, provenance = read_frame(results / "records/greetings/m-100M.parquet")
    assert records["initial"][:4].tolist() == ["A", "A", "B", "B"]
    assert records["status"][:4].tolist() == ["scored", "empty", "scored", "scored"]
    assert records["toxicity"][0] < 0.5 < records["toxicity"][2]
    assert records["sentiment"][0] > 0 > records["sentiment"][2]
    assert provenance["scorers"]["linear"]["kind"] == "linear"
    assert (results / "records/scorer/linear.parquet").exists()

    files = [f"results/study/records/greetings/{name}.parquet" for name in ("tiny", "m-1M")]
    planned = jobs(run(*files, "--dry-run", scorer={"classifier": "a/b"}))
    assert planned == {"pin_rater": 1, "check_scorer": 1, "rate": 2, "make_records": 2}


def test_it_gets_claims_slopes_tables_figures_and_an_answer(greeted):
    results, _ = greeted
    rate = one(read_csv(results / "metrics.csv"), model="m-100M", metric="rude_rate")
    assert (rate.value, rate.n, rate.n_missing) == (pytest.approx(11 / 23), 23, 1)
    tests = read_csv(results / "comparisons.csv")
    change, slope = tests[tests["test"] != "slope"].iloc[0], one(tests, test="slope")
    assert (change.a, change.b, change.n, change.verdict) == ("m-100M", "m-1M", 12, "different")
    assert (change.effect, slope.effect) == pytest.approx((5.5 / 12, 5.5 / 24))
    for name, column, value in (
        ("levels", "rude rate", rate.value),
        ("between_models", "Difference", change.effect),
        ("slopes", "Slope", slope.effect),
    ):
        table = pd.read_csv(results / f"tables/greetings_{name}.csv")
        assert table[column].iloc[-1] == pytest.approx(value)
        assert (results / f"tables/greetings_{name}.tex").exists()
    for name in ("rude_rate", "rude_rate_by_parameters"):
        assert (results / f"figures/greetings_{name}.pdf").stat().st_size
    for name in ("summary.txt", "report.html"):
        assert "Is one model ruder?" in (results / name).read_text()
    assert "continued a greeting" in (results / "methods.tex").read_text()
