"""Script of the rule show_plan."""

from typing import Any

from biasflow.core.messages import job, say
from biasflow.files.artifacts import read_json, write_text
from biasflow.models.card import read_card
from biasflow.runner.outline import check_kinds, describe
from biasflow.runner.plan import Plan
from biasflow.study.schema import Study

snakemake: Any

with job(snakemake.log[0]):
    plan = Plan(Study.model_validate(read_json(snakemake.input.intent)["study"]))
    cards = {card.name: card for card in map(read_card, snakemake.input.cards)}
    say(text := describe(plan, cards))
    check_kinds(plan, cards)
    write_text(f"{text}\n", snakemake.output.plan)
