"""Script of the rule train_distilled."""

import shutil
from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.card import Card, read_card
from biasflow.models.pin import folder_hash
from biasflow.paths import STORES
from biasflow.results.files import write_json
from biasflow.study.scorers import Distilled
from biasflow.toxicity.scorers.distil import distilled
from biasflow.toxicity.spans import locate

snakemake: Any

with job(snakemake.log[0]):
    scoring, folder = snakemake.params.scoring, Path(snakemake.output.folder)
    entry = Distilled.model_validate(scoring["entry"])
    encoder = read_card(snakemake.input.encoder)
    shutil.copytree(distilled(entry, encoder, locate(scoring["data"]), STORES), folder)
    card = Card(
        name=entry.name,
        id=None,
        kind="other",
        location=str(folder),
        sha256=folder_hash(folder),
        parameters=encoder.parameters,
    )
    write_json(card.model_dump(), Path(snakemake.output.card))
