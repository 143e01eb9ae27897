"""Script of the rule fetch. It looks again, since a cache may have been emptied."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job, say
from biasflow.models.card import Card
from biasflow.models.download import fetch
from biasflow.results.files import read_json
from biasflow.toxicity.spans import locate

snakemake: Any

with job(snakemake.log[0]):
    for card in filter(None, (read_json(Path(path)) for path in snakemake.input.cards)):
        fetch(Card.model_validate(card))
    if snakemake.params.data:
        locate(snakemake.params.data)
    say("All models and data are at hand. Only served models and Perspective need the network.")
