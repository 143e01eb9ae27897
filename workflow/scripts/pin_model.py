"""Script of the rule pin_model."""

from typing import Any

from biasflow.core.messages import job
from biasflow.models.card import write_card
from biasflow.models.pin import pin
from biasflow.models.subject import Subject

snakemake: Any

with job(snakemake.log[0]):
    write_card(snakemake.output.card, lambda: pin(Subject(**snakemake.params.source["entry"])))
