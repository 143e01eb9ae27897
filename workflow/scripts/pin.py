"""Script of the rules pin_model and pin_rater. A rater is tried before its card is kept."""

from importlib import import_module
from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import write_json
from biasflow.runner.pins import card_for, kept_pin

snakemake: Any

with job(snakemake.log[0]):
    params, path = snakemake.params, snakemake.output.card
    kept = kept_pin(path, params.source)
    card = card_for(path, params.source) if params.get("has_model", True) else None
    # A service is tried once, since its stored answers are of use after it has closed.
    if params.get("module") and (card or not kept.exists()):
        import_module(params.module).check(params.settings, card)
    for file in (kept, path):
        write_json(card and card.model_dump(), file)
