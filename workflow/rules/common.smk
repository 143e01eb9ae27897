import re
from pathlib import Path

from biasflow.core.fingerprints import code, digest
from biasflow.core.paths import ROOT
from biasflow.models.card import read_card
from biasflow.models.model import LIKELIHOOD_VERSION, SAMPLER_VERSION
from biasflow.results.layout import INTENT, SWEEP_TABLE
from biasflow.runner import resources as needs
from biasflow.raters.settings import TRAINING_VERSION

# Quick rules that can find a fault go before any model job.
FIRST = 10

study, experiments, scorers = plan.study, plan.experiments, plan.scorers

# The code that reads a user's file, and that which reads a model's replies.
FILE_CODE = code("files/*.py")
REPLY_CODE = code("models/re*.py", "models/reading/*.py")


def results(path):
    return plan.path(path)


def work(path):
    return results(f"work/{path}")


def logs(path):
    return results(f"logs/{path}")


def env(name):
    return str(ROOT / "envs" / f"{name}.yaml")


def env_of(subject):
    """The environment of the jobs that run or ask a model."""
    if subject.engine and subject.engine.name == "vllm" and not subject.engine.command:
        return env("vllm")
    return env("model" if subject.is_local or subject.tokenizer else "analysis")


def model_env(wildcards):
    return env_of(subject_of(wildcards))


def shared_script(name):
    return str(ROOT / "workflow" / "scripts" / name)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def subject_of(wildcards):
    return study.subject(wildcards.model)


def experiment_of(wildcards):
    return experiments[wildcards.get("experiment") or wildcards.benchmark]


def for_job(wildcards):
    return subject_of(wildcards).for_job()


def sampling(wildcards):
    experiment = plan.sampled.get(wildcards.experiment)
    return experiment and experiment.sampling(subject_of(wildcards))


def recipe(experiment):
    return lambda wildcards: experiment.recipe(subject_of(wildcards))


def of_all(files_of):
    """Some files of the study, and of each specification of its sweep."""
    return [one.path(file) for one in plan.with_specifications for file in files_of(one)]


def model_cards():
    return [work(f"models/{name}.json") for name in plan.subjects]


def scoring_of(wildcards):
    return scorers[wildcards.scorer]


def is_neural(wildcards):
    return wildcards.scorer in NEURAL_SCORERS


def scorer_card(wildcards):
    stage = "trained" if scoring_of(wildcards).entry.needs_training else "pinned"
    return work(f"scorers/{stage}/{wildcards.scorer}.json") if is_neural(wildcards) else []


def scorer_env(wildcards):
    return env("model" if is_neural(wildcards) else "analysis")


def scored_experiment(wildcards):
    return experiments[scoring_of(wildcards).experiment]


NEURAL_SCORERS = [name for name, scoring in scorers.items() if scoring.entry.checkpoint]
SERVICES = [name for name, scoring in scorers.items() if scoring.entry.is_service]


wildcard_constraints:
    experiment=one_of(plan.sampled),
    model=one_of(model.name for model in study.models),
    shard=r"\d+",
    shards=r"\d+",
