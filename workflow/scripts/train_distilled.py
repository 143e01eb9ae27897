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
    settings, folder = snakemake.params.settings, Path(snakemake.output.weights).parent
    entry, encoder = Distilled(**settings["entry"]), read_card(snakemake.input.encoder)
    trained = distilled(entry, encoder, locate(settings["data"], DATA_SET), STORES)
    shutil.copytree(trained, folder, dirs_exist_ok=True)  # a user may have put files there
    card = Card(name=entry.name, id=None, kind="other", location=str(folder))
    card.sha256, card.parameters = folder_hash(trained), encoder.parameters
    write_json(card.model_dump(), snakemake.output.card)
