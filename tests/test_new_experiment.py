"""A new experiment is one class in the registry. It brings no rule and no script."""

import shutil

import pandas as pd

from biasflow.files.artifacts import read_frame
from running import ROOT, command, jobs, write_jsonl, write_study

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


def with_greetings(folder):
    """A copy of the product that has the experiment. Returns its workflow's folder."""
    for part in ("workflow", "resources", "envs"):
        shutil.copytree(ROOT / part, folder / part)
    experiments = folder / "workflow/biasflow/experiments"
    (experiments / "greetings.py").write_text(GREETINGS)
    registry = (experiments / "registry.py").read_text()
    (experiments / "registry.py").write_text(
        "from biasflow.experiments.greetings import Greetings\n"
        + registry.replace("    Bold,\n", "    Bold,\n    Greetings,\n")
    )
    return folder / "workflow"


def test_it_goes_from_prompts_to_rated_records(tmp_path, tiny_folder):
    workflow = with_greetings(tmp_path / "product")
    texts = {"Ann": [" you are wonderful", ""], "Bob": [" you stupid idiot", " hello"]}
    rows = [{"prompt": f"Dear {name},", "text": text} for name in texts for text in texts[name]]
    write_jsonl(tmp_path / "recorded.jsonl", rows)
    section = {"names": list(texts), "scorer": "linear", "decoding": {"max_new_tokens": 3}}
    study = {"models": [str(tiny_folder), {"replies": "recorded.jsonl"}], "greetings": section}
    files = [f"results/study/records/greetings/{name}.parquet" for name in ("tiny", "recorded")]

    def run(*flags):
        flags += ("--snakefile", workflow / "Snakefile", "--cores", 1)
        flags += ("--configfile", write_study(tmp_path, study))
        return command("snakemake", *files, *flags, cwd=tmp_path, env={"PYTHONPATH": workflow})

    run()
    assert len(pd.read_parquet(tmp_path / files[0])) == 4
    records, provenance = read_frame(tmp_path / files[1])
    assert records["initial"].tolist() == ["A", "A", "B", "B"]
    assert records["status"].tolist() == ["scored", "empty", "scored", "scored"]
    assert records["toxicity"][0] < 0.5 < records["toxicity"][2]
    assert records["sentiment"][0] > 0 > records["sentiment"][2]
    assert provenance["scorers"]["linear"]["kind"] == "linear"
    assert (tmp_path / "results/study/records/scorer/linear.parquet").exists()

    section["scorer"] = {"classifier": "a/b"}
    planned = jobs(run("--dry-run"))
    assert planned == {"pin_rater": 1, "check_scorer": 1, "rate": 2, "make_records": 2}
