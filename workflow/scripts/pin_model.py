"""Script of the rules pin_model and pin_judge."""

from pathlib import Path
from typing import Any

from biasflow.errors import BiasflowError
from biasflow.jobs import job
from biasflow.models.card import cannot_generate
from biasflow.models.download import fetch
from biasflow.models.pin import pin
from biasflow.results.files import write_json
from biasflow.study.models import Model

snakemake: Any

with job(snakemake.log[0]):
    card = pin(Model.model_validate(snakemake.params.source["entry"]))
    if snakemake.params.get("download"):
        if reason := cannot_generate(card.kind):
            raise BiasflowError(f"'{card.name}' can't be the judge: {reason}")
        fetch(card)
    write_json(card.model_dump(), Path(snakemake.output.card))
