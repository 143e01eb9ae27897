"""Script of the rule ask_judge."""

from pathlib import Path
from typing import Any

from biasflow.bias_tests.judge import DECODING
from biasflow.bias_tests.records import judge_prompts
from biasflow.bias_tests.suite import Suite
from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.models.generate import Sampling, generate
from biasflow.paths import STORES
from biasflow.results.files import read_frame, write_frame

snakemake: Any

with job(snakemake.log[0]):
    suite = Suite.of(snakemake.params.testing)
    judge = suite.section.judge
    assert judge
    prompts = judge_prompts(suite, read_frame(Path(snakemake.input.outputs))[0])
    served = judge if judge.endpoint else None
    sampling = Sampling("judge", 0, DECODING, judge.dtype, judge.chat_in("bias_tests"), served)
    opinions, provenance = generate(read_card(snakemake.input.card), prompts, sampling, STORES)
    write_frame(opinions, provenance, Path(snakemake.output.opinions))
