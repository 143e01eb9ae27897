"""Script of the rules rate and rate_by_service."""

from importlib import import_module
from typing import Any

from biasflow.core.messages import job
from biasflow.experiments.registry import EXPERIMENTS
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.models.card import read_card
from biasflow.models.engines.host import EngineHost
from biasflow.raters.rater import RatingJob

snakemake: Any

with job(snakemake.log[0]), EngineHost(snakemake.log[0]) as host:
    params, names = snakemake.params, snakemake.wildcards
    card = read_card(snakemake.input.card) if snakemake.input.card else None
    outputs, _ = read_frame(snakemake.input.outputs)
    texts = EXPERIMENTS[names.experiment].texts_to_rate(names.rater, outputs, params.texts)
    limit = params.get("max_missing")
    rating = RatingJob(params.settings, card, names.experiment, names.model, limit, host)
    ratings, provenance = import_module(params.module).rate(texts, rating)
    write_frame(ratings, provenance, snakemake.output.ratings)
