"""Script of the rule pin_scorer."""

from functools import partial
from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import write_json
from biasflow.files.datasets import locate
from biasflow.models.card import write_card
from biasflow.models.pin import pin
from biasflow.scorers.settings import read_scorer
from biasflow.scorers.spans import DATA_SET

snakemake: Any

with job(snakemake.log[0]):
    scoring = snakemake.params.scoring
    entry = read_scorer(scoring["entry"])
    card = None
    if checkpoint := entry.checkpoint:
        card = write_card(snakemake.output.card, partial(pin, checkpoint))
    else:
        write_json(None, snakemake.output.card)
    entry.check(card, scoring["data"] and locate(scoring["data"], DATA_SET))
