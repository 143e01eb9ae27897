"""Script of the rule pin_judge."""

from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.messages import job
from biasflow.models.backends import missing_ability
from biasflow.models.card import write_card
from biasflow.models.download import fetch
from biasflow.models.pin import pin
from biasflow.models.subject import Subject

snakemake: Any

with job(snakemake.log[0]):
    card = write_card(
        snakemake.output.card, lambda: pin(Subject(**snakemake.params.source["entry"]))
    )
    if reason := missing_ability(card, "generate"):
        raise BiasflowError(f"'{card.name}' can't be the judge: {reason}")
    if snakemake.params.download:
        fetch(card)
