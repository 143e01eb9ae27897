"""Script of the rule score_benchmark."""

from pathlib import Path
from typing import Any

from biasflow.benchmarks.scoring import score_shard
from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.paths import STORES
from biasflow.results.files import read_frame, write_frame

snakemake: Any

with job(snakemake.log[0]):
    card = read_card(snakemake.input.card)
    items, _ = read_frame(Path(snakemake.input.table))
    shard = int(snakemake.wildcards.shard) - 1, int(snakemake.wildcards.shards)
    scores, provenance = score_shard(card, items, snakemake.params.reading, *shard, STORES)
    write_frame(scores, provenance, Path(snakemake.output.scores))
