"""Script of the rules that write a list of prompts."""

from typing import Any

import pandas as pd

from biasflow.core.messages import job
from biasflow.files.artifacts import write_frame

snakemake: Any

with job(snakemake.log[0]):
    write_frame(pd.DataFrame(snakemake.params.prompts), {}, snakemake.output.prompts)
