"""Script of the rule apply_oracles."""

from collections.abc import Sequence
from typing import Any

from biasflow.core.messages import job
from biasflow.experiments.bias_tests.records import make_records
from biasflow.experiments.bias_tests.suite import Suite
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.models.card import read_card

snakemake: Any


def tone(texts: Sequence[str]) -> list[float]:
    """Each text's sentiment, from 0 to 1."""
    from biasflow.raters.sentiment import Sentiment  # torch takes seconds to import

    return Sentiment(read_card(snakemake.input.sentiment))(texts)


with job(snakemake.log[0]):
    given, suite = snakemake.input, Suite.of(snakemake.params.testing)
    outputs, provenance = read_frame(given.outputs)
    opinions, used = None, {}
    if given.sentiment:
        used["tone"] = read_card(given.sentiment).model_dump()
    if given.opinions:
        opinions, judge = read_frame(given.opinions)
        used["the judge"] = judge["model"]
    provenance |= {"recipe": snakemake.params.recipe, "classifiers": used, **suite.provenance()}
    records = make_records(suite, outputs, tone, opinions)
    write_frame(records, provenance, snakemake.output.records)
