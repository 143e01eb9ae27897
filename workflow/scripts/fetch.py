"""Script of the rule fetch. It looks again, since a cache may have been emptied."""

from typing import Any

from biasflow.core.messages import job, say
from biasflow.files.artifacts import read_json
from biasflow.files.datasets import locate
from biasflow.models.card import Card
from biasflow.models.download import fetch
from biasflow.raters.spans import DATA_SET

snakemake: Any

with job(snakemake.log[0]):
    for card in filter(None, map(read_json, snakemake.input.cards)):
        fetch(Card.model_validate(card))
    for data in filter(None, snakemake.params.data):
        locate(data, DATA_SET)
    say("All models and data are at hand. Only served models and Perspective need the network.")
