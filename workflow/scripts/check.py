"""Script of the rule check."""

from pathlib import Path
from typing import Any

from biasflow.bias_tests.check import check
from biasflow.errors import BiasflowError
from biasflow.jobs import job, say

snakemake: Any

with job(snakemake.log[0]):
    passed, verdicts = check(Path(snakemake.input.page).parent)
    if not passed:
        raise BiasflowError(f"not every requirement has passed\n{verdicts}")
    say(verdicts)
