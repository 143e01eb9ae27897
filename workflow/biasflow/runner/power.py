"""`biasflow power`: what a study's design can detect, with its results as the pilot."""

from importlib import import_module
from pathlib import Path

from biasflow.analysis.power import PowerQuestion
from biasflow.core.errors import BiasflowError
from biasflow.experiments.registry import experiments_of
from biasflow.study.load import open_results

_NOTE = (
    "A design detects a gap if it finds it in about 80% of studies. Terms are those of each group, "
    "and outputs those of each model. Plans over several templates are rough."
)


def power(folder: Path, asked: PowerQuestion) -> str:
    """Each experiment's answer."""
    results = open_results(folder)
    lines = [
        line
        for name, experiment in experiments_of(results.study).items()
        if results.models(name) and name in ("stereotype", "toxicity")
        for line in import_module(f"biasflow.experiments.{name}.power").power(
            results, experiment.settings, asked
        )
    ]
    if not lines:
        raise BiasflowError(f"{folder} has no records of stereotypes or toxicity to plan from")
    return "\n".join([*results.doubts(), *lines, "", _NOTE])
