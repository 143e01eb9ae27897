"""Script of the rule pin_classifier."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.entailment import Entailment
from biasflow.models.pin import pin
from biasflow.results.files import write_json
from biasflow.study.schema import ZeroShot

snakemake: Any

with job(snakemake.log[0]):
    card = pin(ZeroShot.model_validate(snakemake.params.classifier).as_model())
    Entailment(card)
    write_json(card.model_dump(), Path(snakemake.output.card))
