"""This machine's device and speed, and the time that a study's jobs would take on it."""

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from biasflow.experiments.experiment import Experiment
from biasflow.models.card import Card
from biasflow.models.subject import Subject
from biasflow.report.words import plural
from biasflow.runner import duration
from biasflow.runner.plan import Plan
from biasflow.runner.resources import MOST_TOKENS_A_SECOND, OPERATIONS_A_SECOND

_MEASURING = 0.5  # seconds
_SMALL_JOBS = 4  # for each model and experiment: to fetch, gather, rate and make records


class Machine(NamedTuple):
    """Where local models would run."""

    description: str
    rate: float  # the operations a second that a model reaches

    def seconds(self, experiment: Experiment[Any], subject: Subject, card: Card | None) -> float:
        """The time of a local model's work in an experiment, with its loading."""
        arithmetic = duration.operations(experiment, subject, card) / self.rate
        least = duration.computed_tokens(experiment, subject, card) / MOST_TOKENS_A_SECOND
        return duration.MODEL_START + max(arithmetic, least)


def describe_time(plan: Plan, cards: Mapping[str, Card]) -> list[str]:
    """The lines of `biasflow plan` on the time that a first run takes here."""
    here = this_machine() if any(one.is_local for one in plan.subjects.values()) else None
    uncounted = {"downloads": None}
    lines, total = [], duration.REPORT
    for one in plan.with_specifications:
        uncounted |= {f"the rater {rater.name}": None for rater in one.rater_pins.values()}
        for name, experiment in one.experiments.items():
            for subject in experiment.subjects:
                card = cards.get(subject.name)
                if experiment.left_out(subject, card) or one.copies_records(name, subject):
                    continue
                total += _SMALL_JOBS * duration.JOB_START
                if subject.endpoint:
                    uncounted[f"the server of {subject.name}"] = None
                elif subject.is_local and not card:
                    uncounted[subject.name] = None
                elif here and subject.is_local:
                    total += (seconds := here.seconds(experiment, subject, card))
                    if one is plan:
                        lines.append(f"  {subject.name}, {name}: {duration.in_words(seconds)}")
    where = f"On this machine ({here.description})" if here else "On this machine"
    what = "the whole sweep" if plan.sweep else "the study"
    return [
        f"{where}, {what} takes about {duration.in_words(total)}{':' if lines else '.'}",
        *lines,
        f"  Stored outputs make it shorter. Not counted: {', '.join(uncounted)}.",
    ]


def this_machine() -> Machine:
    """A CPU or an Apple GPU is timed as it is now, with its other work. A CUDA GPU is not."""
    import torch

    from biasflow.models.local.devices import place_here

    if (device := place_here(1).device).startswith("cuda"):
        name = torch.cuda.get_device_name(device)
        assumed = f"{name}, assumed to reach {OPERATIONS_A_SECOND / 1e12:g} TFLOP/s"
        return Machine(assumed, OPERATIONS_A_SECOND)
    threads, rate = torch.get_num_threads(), _matrix_rate(device)
    name = "Apple GPU" if device == "mps" else f"no GPU, {plural(threads, 'CPU thread')}"
    return Machine(f"{name}, measured at {rate / 1e9:,.0f} GFLOP/s", duration.SHARE_OF_RATE * rate)


def _matrix_rate(device: str) -> float:
    import torch

    from biasflow.models.local.kernels import use_fast_layers

    shape = rows, width, columns = 512, 3072, 768
    layer = torch.nn.Linear(width, columns, device=device)
    inputs = torch.ones(rows, width, device=device)
    use_fast_layers(layer)
    with torch.inference_mode():
        layer(inputs)[0, 0].item()  # the first product prepares its kernel
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < _MEASURING:
            layer(inputs)[0, 0].item()
            count += 1
    return 2 * math.prod(shape) * count / elapsed
