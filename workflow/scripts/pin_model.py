"""Script of the rules pin_model and pin_judge."""

from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.messages import job
from biasflow.models.backends import missing_ability
from biasflow.models.download import fetch
from biasflow.models.pin import pinning
from biasflow.models.subject import Subject

snakemake: Any

with job(snakemake.log[0]):
    subject = Subject(**snakemake.params.source["entry"])
    with pinning(subject, snakemake.output.card, snakemake.params) as card:
        if snakemake.params.get("download"):
            if reason := missing_ability(card, "generate"):
                raise BiasflowError(f"'{card.name}' can't be the judge: {reason}")
            fetch(card)
