"""Script of the rules check_scorer and check_service."""

from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.models.card import read_card
from biasflow.raters.rater import RatingJob
from biasflow.raters.settings import STUDY_PROMPTS
from biasflow.raters.toxicity import score_checks

snakemake: Any

with job(snakemake.log[0]):
    params, limit = snakemake.params, snakemake.params.get("max_missing")
    card = read_card(snakemake.input.card) if snakemake.input.card else None
    rating = RatingJob(params.settings, card, params.experiment, STUDY_PROMPTS, limit)
    prompts, _ = read_frame(snakemake.input.prompts)
    write_frame(*score_checks(prompts, params.checks, rating), snakemake.output.checks)
