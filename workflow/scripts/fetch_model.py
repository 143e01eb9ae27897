"""Script of the rule fetch_model."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.models.ready import make_ready
from biasflow.results.files import read_frame, write_json

snakemake: Any

with job(snakemake.log[0]):
    card = read_card(snakemake.input.card)
    sampling = snakemake.params.sampling
    prompts = read_frame(Path(snakemake.input.prompts))[0]["prompt"].tolist() if sampling else []
    needed = make_ready(card, prompts, sampling)
    write_json(card.model_dump() if needed else None, Path(snakemake.output.card))
