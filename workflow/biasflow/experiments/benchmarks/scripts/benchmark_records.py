"""Script of the rule benchmark_records."""

from typing import Any

from biasflow.core.messages import job
from biasflow.experiments.benchmarks.scoring import join_shards
from biasflow.files.artifacts import read_frame, read_provenance, write_frame

snakemake: Any

with job(snakemake.log[0]):
    records, provenance = join_shards([read_frame(shard) for shard in snakemake.input.shards])
    provenance |= read_provenance(snakemake.input.table)
    provenance["recipe"] = snakemake.params.recipe
    write_frame(records, provenance, snakemake.output.records)
