"""Script of the rule pin_model."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.pin import pin
from biasflow.results.files import write_json
from biasflow.study.schema import Model

snakemake: Any

with job(snakemake.log[0]):
    card = pin(Model.model_validate(snakemake.params.source["entry"]))
    write_json(card.model_dump(), Path(snakemake.output.card))
