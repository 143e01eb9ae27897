import re
import time
from pathlib import Path

from biasflow.benchmarks.items import planned_items
from biasflow.errors import BiasflowError
from biasflow.fingerprints import code
from biasflow.jobs import causes, lock_advice, plain_errors, say
from biasflow.models.card import read_card
from biasflow.models.version import READER_VERSION, SAMPLER_VERSION
from biasflow.needs import GPU_MEMORY_GB, Needs, classifier_needs, model_needs, table_needs
from biasflow.outline import describe, left_out
from biasflow.paths import RESULTS, ROOT
from biasflow.plan import Plan, source_of
from biasflow.results.layout import INTENT, JUNIT, retract, summary
from biasflow.study.load import anchor_data_dir, load_study, study_name
from biasflow.study.schema import BENCHMARKS, SAMPLED
from biasflow.study.scorers import Classifier, Distilled, Linear, Perspective
from biasflow.study.stand_in import original
from biasflow.toxicity.scorers.service import Service
from biasflow.toxicity.scorers.version import TRAINING_VERSION
from biasflow.workload import Workload

STARTED = time.time()
# Quick rules that can find a fault go before any model job.
FIRST = 10


def read_plan():
    """Read the study's own text, since Snakemake's loader turns `No` into False."""
    files, overrides = [], config
    if workflow.modifier.is_main_snakefile():
        default = Path("config.yaml") if Path("config.yaml").exists() else ROOT / "config.yaml"
        files = [original(Path(file)) for file in workflow.overwrite_configfiles] or [default]
        overrides = workflow.config_settings.config
    dry_run = workflow.output_settings.dryrun
    anchor_data_dir(workflow.rundir)
    try:
        plan = Plan(load_study(files, overrides))
        if workflow.is_main_process:
            plan.check()
    except BiasflowError:
        if not dry_run and (name := study_name(files, overrides)):
            retract(RESULTS / name)
        raise
    if dry_run:
        say(describe(plan))
    elif workflow.is_main_process and (advice := lock_advice(plan.folder, files)):
        say(advice)
    return plan


with plain_errors():
    plan = read_plan()
    study = plan.study


def changes_are_noticed(wildcards):
    """An input function with no files: only while the DAG is built can this be known."""
    watched = any(trigger.name == "PARAMS" for trigger in workflow.rerun_triggers)
    known = workflow.persistence.metadata(rules.record_intent.output.intent)
    if workflow.is_main_process and not (watched and known) and not workflow.dag_settings.forceall:
        with plain_errors():
            plan.check_unchanged()
    return []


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


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    experiment=one_of(study.among(SAMPLED)),
    model=one_of(model.name for model in study.models),
    shard=r"\d+",
    shards=r"\d+",
