"""Script of the rule gather_outputs."""

from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.models.replies import gather

snakemake: Any

with job(snakemake.log[0]):
    write_frame(*gather([read_frame(shard) for shard in snakemake.input]), snakemake.output.outputs)
