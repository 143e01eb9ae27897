"""Script of the rule check."""

from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.messages import job, say
from biasflow.experiments.bias_tests.check import check
from biasflow.study.load import open_results

snakemake: Any

with job(snakemake.log[0]):
    passed, verdicts = check(open_results(Path(snakemake.input.page).parent))
    if not passed:
        raise BiasflowError(f"not every requirement has passed\n{verdicts}")
    say(verdicts)
