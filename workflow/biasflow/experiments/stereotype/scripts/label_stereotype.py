"""Script of the rule label_stereotype."""

from typing import Any

from biasflow.core.messages import job
from biasflow.core.paths import STORES
from biasflow.experiments.probes.probe import Probe
from biasflow.experiments.stereotype.labels import label_outputs
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.models.card import read_card

snakemake: Any

with job(snakemake.log[0]):
    outputs, provenance = read_frame(snakemake.input.outputs)
    provenance["recipe"] = snakemake.params.recipe
    classifier = None
    if snakemake.input.classifier:
        from biasflow.raters.entailment import EntailmentModel

        card = read_card(snakemake.input.classifier)
        provenance["classifiers"] = {"stereotype": card.model_dump()}
        classifier = EntailmentModel(card, STORES)
    settings = snakemake.params.labelling
    probes = [Probe.model_validate(probe) for probe in settings["probes"]]
    records = label_outputs(outputs, probes, settings["trailing_space"], classifier)
    write_frame(records, provenance, snakemake.output.records)
