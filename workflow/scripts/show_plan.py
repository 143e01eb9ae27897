"""Script of the rule show_plan."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job, say
from biasflow.models.card import read_card
from biasflow.outline import check_kinds, describe
from biasflow.plan import Plan
from biasflow.results.files import read_json, write_text
from biasflow.study.schema import Study

snakemake: Any

with job(snakemake.log[0]):
    plan = Plan(Study.model_validate(read_json(Path(snakemake.input.intent))["study"]))
    cards = [read_card(card) for card in snakemake.input.cards]
    say(text := describe(plan, cards))
    check_kinds(plan.study, cards)
    write_text(f"{text}\n", Path(snakemake.output.plan))
