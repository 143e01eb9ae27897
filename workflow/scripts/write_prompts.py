"""Script of the rules stereotype_prompts and bias_test_prompts."""

from pathlib import Path
from typing import Any

import pandas as pd

from biasflow.jobs import job
from biasflow.results.files import write_frame

snakemake: Any

with job(snakemake.log[0]):
    write_frame(pd.DataFrame(snakemake.params.prompts), {}, Path(snakemake.output.prompts))
