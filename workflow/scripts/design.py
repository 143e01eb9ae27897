"""Script of the rule design."""

from typing import Any

import pandas as pd

from biasflow.core.messages import job
from biasflow.experiments.registry import EXPERIMENTS
from biasflow.files.artifacts import write_frame
from biasflow.files.datasets import data_set

snakemake: Any

with job(snakemake.log[0]):
    if snakemake.params.download_hatecheck:
        data_set("hatecheck").fetch()
    rows, provenance = EXPERIMENTS[snakemake.wildcards.experiment].design(snakemake.params.settings)
    write_frame(pd.DataFrame(rows), provenance, snakemake.output.prompts)
