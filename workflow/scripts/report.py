"""Script of the rule report."""

from pathlib import Path
from typing import Any

from biasflow.core.messages import job
from biasflow.runner.publish import publish

snakemake: Any

with job(snakemake.log[0]):
    publish(Path(snakemake.output.page).parent, allow_partial=False)
