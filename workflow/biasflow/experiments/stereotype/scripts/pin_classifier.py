"""Script of the rule pin_classifier."""

from typing import Any

from biasflow.core.messages import job
from biasflow.experiments.stereotype.settings import ZeroShot
from biasflow.models.pin import pinning
from biasflow.raters.entailment import EntailmentModel

snakemake: Any

with job(snakemake.log[0]):
    classifier = ZeroShot(**snakemake.params.classifier).as_model()
    with pinning(classifier, snakemake.output.card, snakemake.params) as card:
        EntailmentModel(card)
