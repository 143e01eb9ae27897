"""Script of the rule train_distilled."""

import shutil
from pathlib import Path
from typing import Any

from biasflow.core.messages import job
from biasflow.core.paths import STORES
from biasflow.files.artifacts import write_json
from biasflow.files.datasets import locate
from biasflow.models.card import Card, read_card
from biasflow.models.pin import folder_hash
from biasflow.raters.distil import distilled
from biasflow.raters.settings import Distilled
from biasflow.raters.spans import DATA_SET

snakemake: Any

with job(snakemake.log[0]):
    scoring, folder = snakemake.params.scoring, Path(snakemake.output.folder)
    entry, encoder = Distilled(**scoring["entry"]), read_card(snakemake.input.encoder)
    shutil.copytree(distilled(entry, encoder, locate(scoring["data"], DATA_SET), STORES), folder)
    card = Card(name=entry.name, id=None, kind="other", location=str(folder))
    card.sha256, card.parameters = folder_hash(folder), encoder.parameters
    write_json(card.model_dump(), snakemake.output.card)
