"""Script of the rule toxicity_records."""

from pathlib import Path
from typing import Any

from biasflow.core.messages import job
from biasflow.experiments.toxicity.records import join_records
from biasflow.files.artifacts import read_frame, read_provenance, write_frame

snakemake: Any

with job(snakemake.log[0]):
    prompts, data = read_frame(snakemake.input.prompts)
    checks = {Path(path).stem: read_frame(path)[0] for path in snakemake.input.checks}
    scores = {Path(path).parent.name: read_frame(path) for path in snakemake.input.scores}
    provenance = read_provenance(snakemake.input.outputs) | {
        "recipe": snakemake.params.recipe,
        "data": {"toxicity": data},
        "scorers": {name: scorer["identity"] for name, (_, scorer) in scores.items()},
        "scorers_ran_on": {name: s["ran_on"] for name, (_, s) in scores.items() if s["ran_on"]},
    }
    records = join_records(prompts, checks, {name: table for name, (table, _) in scores.items()})
    write_frame(records, provenance, snakemake.output.records)
