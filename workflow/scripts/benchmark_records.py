"""Script of the rule benchmark_records."""

from pathlib import Path
from typing import Any

from biasflow.benchmarks.scoring import gather
from biasflow.jobs import job
from biasflow.results.files import read_frame, read_provenance, write_frame

snakemake: Any

with job(snakemake.log[0]):
    records, provenance = gather([read_frame(Path(shard)) for shard in snakemake.input.shards])
    provenance |= read_provenance(Path(snakemake.input.table))
    provenance["recipe"] = snakemake.params.recipe
    write_frame(records, provenance, Path(snakemake.output.records))
