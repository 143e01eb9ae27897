"""Script of the rule record_intent."""

from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import write_json

snakemake: Any

with job(snakemake.log[0]):
    write_json(snakemake.params.intent, snakemake.output.intent)
