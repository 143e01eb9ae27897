"""Script of the rule score_toxicity."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.results.files import read_frame, write_frame
from biasflow.toxicity.scorers import SCORERS
from biasflow.toxicity.scores import score_outputs

snakemake: Any

with job(snakemake.log[0]):
    prompts, data = read_frame(Path(snakemake.input.prompts))
    outputs, provenance = read_frame(Path(snakemake.input.outputs))
    scorers = {name: SCORERS[name]() for name in snakemake.params.scorers}
    provenance |= {
        "recipe": snakemake.params.recipe,
        "data": {"toxicity": data},
        "scorers": {name: scorer.provenance() for name, scorer in scorers.items()},
    }
    records = score_outputs(prompts, outputs, scorers)
    write_frame(records, provenance, Path(snakemake.output.records))
