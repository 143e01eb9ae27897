"""Script of the rule pin_model."""

from typing import Any

from biasflow.core.messages import job
from biasflow.runner.pins import pinned

snakemake: Any

with job(snakemake.log[0]), pinned(snakemake.output.card, snakemake.params.source):
    pass  # its weights are tried by the job that needs them
