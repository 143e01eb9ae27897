"""Script of the rule pin_sentiment."""

from pathlib import Path
from typing import Any

from biasflow.bias_tests.tone import Sentiment
from biasflow.jobs import job
from biasflow.models.pin import pin
from biasflow.results.files import write_json
from biasflow.study.models import Model

snakemake: Any

with job(snakemake.log[0]):
    card = pin(Model.of_checkpoint(snakemake.params.sentiment["id"], None, "sentiment"))
    Sentiment(card)
    write_json(card.model_dump(), Path(snakemake.output.card))
