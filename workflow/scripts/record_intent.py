"""Script of the rule record_intent."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.results.files import write_json

snakemake: Any

with job(snakemake.log[0]):
    write_json(snakemake.params.intent, Path(snakemake.output.intent))
