"""Script of the rule apply_oracles."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biasflow.bias_tests.records import make_records
from biasflow.bias_tests.suite import Suite
from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.results.files import read_frame, write_frame

snakemake: Any


def tone(texts: Sequence[str]) -> list[float]:
    from biasflow.bias_tests.tone import Sentiment  # torch takes seconds to import

    return Sentiment(read_card(snakemake.input.sentiment))(texts)


with job(snakemake.log[0]):
    given, suite = snakemake.input, Suite.of(snakemake.params.testing)
    outputs, provenance = read_frame(Path(given.outputs))
    opinions, used = None, {}
    if given.sentiment:
        used["tone"] = read_card(given.sentiment).model_dump()
    if given.opinions:
        opinions, judge = read_frame(Path(given.opinions))
        used["the judge"] = judge["model"]
    provenance |= {"recipe": snakemake.params.recipe, "classifiers": used, **suite.provenance()}
    records = make_records(suite, outputs, tone, opinions)
    write_frame(records, provenance, Path(snakemake.output.records))
