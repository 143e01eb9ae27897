"""Script of the rule benchmark_items."""

from pathlib import Path
from typing import Any

import pandas as pd

from biasflow.benchmarks.items import read_items
from biasflow.jobs import job
from biasflow.results.files import write_frame

snakemake: Any

with job(snakemake.log[0]):
    items, provenance = read_items(snakemake.params.planned, download=True)
    write_frame(pd.DataFrame(items, dtype="str"), provenance, Path(snakemake.output.table))
