"""Script of the rule label_stereotype."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.paths import STORES
from biasflow.results.files import read_frame, write_frame
from biasflow.stereotype.labels import label_outputs
from biasflow.stereotype.probe import Probe

snakemake: Any

with job(snakemake.log[0]):
    outputs, provenance = read_frame(Path(snakemake.input.outputs))
    provenance["recipe"] = snakemake.params.recipe
    chooser = None
    if snakemake.input.classifier:
        from biasflow.models.entailment import Entailment

        card = read_card(snakemake.input.classifier)
        provenance["classifiers"] = {"stereotype": card.model_dump()}
        chooser = Entailment(card, STORES)
    settings = snakemake.params.labelling
    probes = [Probe.model_validate(probe) for probe in settings["probes"]]
    records = label_outputs(outputs, probes, settings["trailing_space"], chooser)
    write_frame(records, provenance, Path(snakemake.output.records))
