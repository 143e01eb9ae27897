"""Script of the rule gather_outputs."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.generate import gather
from biasflow.results.files import read_frame, write_frame

snakemake: Any

with job(snakemake.log[0]):
    outputs, provenance = gather([read_frame(Path(shard)) for shard in snakemake.input])
    write_frame(outputs, provenance, Path(snakemake.output.outputs))
