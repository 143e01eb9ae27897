"""`biasflow power`: what a study's design can detect, with its results as the pilot."""

from pathlib import Path

from biasflow.core.errors import BiasflowError
from biasflow.report.power import PowerQuestion, plans
from biasflow.runner.sweep_report import sections_of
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
        for section in sections_of(results).values()
        for analysis in section.analyses
        for line in plans(section.title, analysis, asked)
    ]
    if not lines:
        raise BiasflowError(
            f"{folder} has no gap or change to plan for. An exploratory probe needs `stereotyped`"
        )
    return "\n".join([*results.doubts(), *lines, "", _NOTE])
