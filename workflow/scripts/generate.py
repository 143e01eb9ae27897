"""Script of the rules generate, read_replies and ask_endpoint."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.models.generate import Sampling, generate
from biasflow.paths import STORES
from biasflow.results.files import read_frame, write_frame
from biasflow.stereotype.sentence import past_first_sentence
from biasflow.study.models import Decoding, Model

snakemake: Any

with job(snakemake.log[0]):
    settings, served = snakemake.params.sampling, snakemake.params.get("served")
    sampling = Sampling(
        snakemake.wildcards.experiment,
        settings["seed"],
        Decoding.model_validate(settings["decoding"]),
        settings["dtype"],
        settings["chat"],
        served and Model.model_validate(served),
        int(snakemake.wildcards.get("shard", 1)) - 1,
        int(snakemake.wildcards.get("shards", 1)),
        past_first_sentence if settings.get("stop_at_sentence") else None,
    )
    prompts, _ = read_frame(Path(snakemake.input.prompts))
    outputs, provenance = generate(read_card(snakemake.input.card), prompts, sampling, STORES)
    write_frame(outputs, provenance, Path(snakemake.output.outputs))
