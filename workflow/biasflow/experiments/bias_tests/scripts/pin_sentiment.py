"""Script of the rule pin_sentiment."""

from typing import Any

from biasflow.core.messages import job
from biasflow.models.card import write_card
from biasflow.models.pin import pin
from biasflow.models.subject import Subject
from biasflow.scorers.sentiment import Sentiment

snakemake: Any

with job(snakemake.log[0]):
    sentiment = Subject.of_checkpoint(snakemake.params.sentiment["id"], None, "sentiment")
    Sentiment(write_card(snakemake.output.card, lambda: pin(sentiment)))
