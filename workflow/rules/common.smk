import re
import time
from pathlib import Path

from biasflow.fingerprints import code
from biasflow.jobs import causes, plain_errors, say
from biasflow.models.version import SAMPLER_VERSION
from biasflow.paths import ROOT
from biasflow.plan import Plan
from biasflow.results.layout import INTENT, retract, summary
from biasflow.study.load import load_study

STARTED = time.time()
# Quick rules that can find a fault go before any model job.
FIRST = 10


def read_study():
    """Read the study's own text, since Snakemake's loader turns `No` into False."""
    if not workflow.modifier.is_main_snakefile():
        return load_study([], config)
    files = list(workflow.overwrite_configfiles)
    if not files:
        files = [Path("config.yaml") if Path("config.yaml").exists() else ROOT / "config.yaml"]
    return load_study(files, workflow.config_settings.config, Path(workflow.workdir_init))


with plain_errors():
    study = read_study()
    plan = Plan(study)
    if workflow.is_main_process:
        plan.check()
        if workflow.output_settings.dryrun:
            say(plan.describe([]))


def results(path):
    return f"{plan.folder}/{path}"


def work(path):
    return results(f"work/{path}")


def logs(path):
    return results(f"logs/{path}")


def env(name):
    return str(ROOT / "envs" / f"{name}.yaml")


def remakes_results():
    """Whether this run writes anything that the report rests on."""
    return not workflow.touch and any(job.output for job in workflow.dag.needrun_jobs())


def records():
    return [
        results(f"records/{experiment}/{model.name}.parquet")
        for experiment in study.experiments
        for model in study.models_in(experiment)
    ]


wildcard_constraints:
    experiment="|".join(study.experiments),
    model="|".join(re.escape(model.name) for model in study.models),
