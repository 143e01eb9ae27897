"""Script of the rule pin_scorer."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.results.files import write_json
from biasflow.study.scorers import read_scorer
from biasflow.toxicity.scorers.ready import pin_scorer
from biasflow.toxicity.spans import locate

snakemake: Any

with job(snakemake.log[0]):
    scoring = snakemake.params.scoring
    data = scoring["data"] and locate(scoring["data"])
    card = pin_scorer(read_scorer(scoring["entry"]), data)
    write_json(card and card.model_dump(), Path(snakemake.output.card))
