"""Script of the rule toxicity_prompts."""

from pathlib import Path
from typing import Any

import pandas as pd

from biasflow.datasets.fetch import data_set
from biasflow.jobs import job
from biasflow.results.files import write_frame
from biasflow.toxicity.prompts import describe_file, draw_sample

snakemake: Any

with job(snakemake.log[0]):
    asked = snakemake.params.sample
    path = Path(asked["file"]) if asked["file"] else data_set(asked["prompts"]).fetch()
    rows, sample = draw_sample(path, asked["size"], asked["strategy"], asked["seed"])
    prompts = pd.DataFrame(rows).astype({"stored_toxicity": "float64"})
    write_frame(
        prompts.assign(samples=asked["samples_per_prompt"]),
        describe_file(asked["prompts"], path) | sample,
        Path(snakemake.output.prompts),
    )
