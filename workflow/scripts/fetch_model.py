"""Script of the rule fetch_model."""

from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import read_frame, write_json
from biasflow.models.backends import missing_ability
from biasflow.models.card import read_card
from biasflow.models.download import fetch
from biasflow.models.model import Sampling
from biasflow.models.replies import check_prompts
from biasflow.models.subject import Subject

snakemake: Any

with job(snakemake.log[0]):
    card, params = read_card(snakemake.input.card), snakemake.params
    if takes_part := not missing_ability(card, params.ability):
        if params.sampling:
            prompts = read_frame(snakemake.input.prompts)[0]["prompt"]
            check_prompts(card, Subject(**params.subject), prompts, Sampling(**params.sampling))
        fetch(card)
    write_json(card.model_dump() if takes_part else None, snakemake.output.card)
