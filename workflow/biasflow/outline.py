"""The plan in words: who takes part in what, and what that will take."""

from collections.abc import Iterator, Sequence

from biasflow.errors import BiasflowError, first_line
from biasflow.models import download
from biasflow.models.card import Card, cannot_generate, cannot_give, cannot_read
from biasflow.models.pin import pin
from biasflow.plan import Plan
from biasflow.study.benchmarks import TASKS
from biasflow.study.models import Model
from biasflow.study.schema import BENCHMARKS, Study
from biasflow.workload import Workload


def left_out(study: Study, experiment: str, model: Model, card: Card | None) -> str | None:
    """Why a model takes no part, as far as is known."""
    if model not in study.models_in(experiment):
        return f"it is not in {experiment}.models"
    stated = "recorded" if model.replies else "served" if model.endpoint else model.kind
    cannot = cannot_read if experiment in BENCHMARKS else cannot_generate
    return cannot(card.kind if card else stated)


def check_kinds(study: Study, cards: Sequence[Card]) -> None:
    reasons = [
        (card.name, left_out(study, experiment, study.model(card.name), card))
        for card in cards
        for experiment in study.experiments
        if study.model(card.name) in study.models_in(experiment)
    ]
    if all(why for _, why in reasons):
        raise BiasflowError("no model can take part. {}: {}".format(*reasons[0]))


def _skipped(study: Study, experiment: str, card: Card) -> Iterator[str]:
    """The poolings or tasks that a model's config rules out."""
    heads = {}
    if experiment == "seat":
        heads = {f"`{pooling}` pooling": pooling for pooling in study.poolings(card.name)}
    elif experiment == "stereoset" and study.stereoset:
        asked = "intersentence" in (study.stereoset.tasks or TASKS)
        heads = {"intersentence task": "next_sentence"} if asked else {}
    for part, head in heads.items():
        if why := cannot_give(card, head):
            yield f"left out: {card.name}'s {part}, as {why}"


def describe(plan: Plan, cards: Sequence[Card] = ()) -> str:
    study, known = plan.study, {card.name: card for card in cards}
    lines = [f"Plan of the study '{study.name}':"]
    for experiment in study.experiments:
        reasons = {m.name: left_out(study, experiment, m, known.get(m.name)) for m in study.models}
        taking_part = [name for name, reason in reasons.items() if not reason]
        lines.append(f"  {experiment}: {', '.join(taking_part) or 'no model'}")
        details = []
        if prompts := plan.asked.get(experiment):
            outputs = sum(samples for _, samples in prompts)
            details.append(f"{len(prompts):,} prompts, {outputs:,} outputs from each model")
        if experiment == "toxicity":
            details.append(f"scored by {', '.join(plan.scorers)}")
        if experiment == "bias_tests":
            details += plan.suite.outline() + plan.suite.notes() + plan.suite.out_of_reach()
        details += [f"left out: {name}, as {why}" for name, why in reasons.items() if why]
        for card in (card for card in cards if card.name in taking_part):
            details += _skipped(study, experiment, card)
        lines += [f"    {line}" for line in details]
    return "\n".join(lines)


def estimate(workload: Workload) -> tuple[bool, str]:
    """For `biasflow plan`: whether every model was found, and each one's download and jobs."""
    study, cards, lines = workload.plan.study, [], []
    for model in map(study.model, workload.plan.models):
        try:
            cards.append(card := pin(model))
            lines.append(f"{model.name}: {_download(card)}")
        except BiasflowError as error:
            lines.append(f"{model.name}: {error}")
        own = cards[-1] if cards and cards[-1].name == model.name else None
        for experiment in study.experiments:
            if not left_out(study, experiment, model, own):
                lines.append(f"  {experiment}: {_jobs(workload, experiment, model, own)}")
    text = "\n".join([describe(workload.plan, cards), "", *lines])
    return len(cards) == len(workload.plan.models), text


def _download(card: Card) -> str:
    size = f"{card.parameters / 1e6:,.0f}M parameters, " if card.parameters else ""
    if not card.revision:
        return f"{size}nothing to download"
    try:
        files = f"{sum(download.files_needed(card).values()) / 1e9:.2f} GB"
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        files = f"an unknown size ({first_line(error)})"
    return f"{size}{files}{', already downloaded' if download.cached(card) else ' to download'}"


def _jobs(workload: Workload, experiment: str, model: Model, card: Card | None) -> str:
    outputs = f"{count:,} outputs, " if (count := workload.outputs(experiment)) else ""
    if not model.is_local:
        return f"{outputs}no GPU"
    shards, needs = workload.shards(experiment, model), workload.needs(experiment, model, card)
    jobs = f"{shards} job{'s, each' * (shards > 1)} with {needs.gpu} GPU{'s' * (needs.gpu != 1)}"
    return f"{outputs}{jobs}, {needs.mem_mb / 1000:g} GB of memory and {needs.runtime} minutes"
