"""Script of the rule generate."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.card import Card
from biasflow.models.generate import generate
from biasflow.paths import STORES
from biasflow.results.files import read_frame, read_json, write_frame
from biasflow.study.schema import Decoding

snakemake: Any

with job(snakemake.log[0]):
    sampling = snakemake.params.sampling
    outputs, provenance = generate(
        Card.model_validate(read_json(Path(snakemake.input.card))),
        read_frame(Path(snakemake.input.prompts))[0],
        experiment=snakemake.wildcards.experiment,
        seed=sampling["seed"],
        decoding=Decoding.model_validate(sampling["decoding"]),
        dtype=sampling["dtype"],
        stores=STORES,
    )
    write_frame(outputs, provenance, Path(snakemake.output.outputs))
