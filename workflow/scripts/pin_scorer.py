"""Script of the rule pin_scorer."""

from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import write_json
from biasflow.files.datasets import locate
from biasflow.models.pin import kept_card, pinning
from biasflow.raters.settings import read_scorer
from biasflow.raters.spans import DATA_SET

snakemake: Any

with job(snakemake.log[0]):
    scoring = snakemake.params.scoring
    entry = read_scorer(scoring["entry"])
    data = scoring["data"] and locate(scoring["data"], DATA_SET)
    if entry.checkpoint:
        with pinning(entry.checkpoint, snakemake.output.card, snakemake.params) as card:
            entry.check(card, data)
    else:
        if not (kept := kept_card(snakemake.output.card, snakemake.params)).exists():
            entry.check(None, data)
        write_json(None, snakemake.output.card)
        kept.unlink(missing_ok=True)
