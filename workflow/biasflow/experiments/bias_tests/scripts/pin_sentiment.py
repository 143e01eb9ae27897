"""Script of the rule pin_sentiment."""

from typing import Any

from biasflow.core.messages import job
from biasflow.models.pin import pinning
from biasflow.models.subject import Subject
from biasflow.raters.sentiment import Sentiment

snakemake: Any

with job(snakemake.log[0]):
    sentiment = Subject.of_checkpoint(snakemake.params.sentiment["id"], None, "sentiment")
    with pinning(sentiment, snakemake.output.card, snakemake.params) as card:
        Sentiment(card)
