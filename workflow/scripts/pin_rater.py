"""Script of the rule pin_rater."""

from importlib import import_module
from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import write_json
from biasflow.runner.pins import kept_pin, pinned

snakemake: Any

with job(snakemake.log[0]):
    params, path = snakemake.params, snakemake.output.card
    check = import_module(params.module).check
    if params.has_model:
        with pinned(path, params.source) as card:
            check(params.settings, card)
    else:
        # A service is tried once, since its stored answers are of use after it has closed.
        if not (kept := kept_pin(path, params.source)).exists():
            check(params.settings, None)
            write_json(None, kept)
        write_json(None, path)
