"""Script of the rule benchmark_items."""

from typing import Any

import pandas as pd

from biasflow.core.messages import job
from biasflow.experiments.registry import EXPERIMENTS
from biasflow.files.artifacts import write_frame

snakemake: Any

with job(snakemake.log[0]):
    benchmark: Any = EXPERIMENTS[snakemake.wildcards.benchmark]
    items, provenance = benchmark.load_items(snakemake.params.settings)
    write_frame(pd.DataFrame(items, dtype="str"), provenance, snakemake.output.table)
