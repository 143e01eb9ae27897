"""The families whose models can be set in a row, by their size or by their training step."""

from collections.abc import Sequence
from math import log10
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from biasflow.results.folder import ModelInfo, families


class Trend(NamedTuple):
    """A family's models, from the smallest or earliest on."""

    family: str
    over: str  # parameters or steps
    models: list[ModelInfo]

    @property
    def amounts(self) -> list[int]:
        """Each model's parameters or steps."""
        return [(m.step if self.over == "steps" else m.parameters) or 0 for m in self.models]

    @property
    def x(self) -> list[float]:
        """What a slope is taken over."""
        return [log10(amount) for amount in self.amounts]

    @property
    def weights(self) -> list[float]:
        """Those that turn a value for each model into their least-squares slope."""
        centred = [x - fmean(self.x) for x in self.x]
        return [x / sum(one**2 for one in centred) for x in centred]


def _candidates(models: Sequence[ModelInfo]) -> list[list[Trend]]:
    """For each family, the ways in which its models vary. Step 0 has no logarithm."""
    found = []
    for family, members in families(models).items():
        by_step = sorted((m for m in members if m.step), key=lambda m: m.step or 0)
        both = (
            Trend(family, "parameters", [m for m in members if m.parameters]),
            Trend(family, "steps", by_step),
        )
        varies = len(set(both[0].amounts)) > 1, len({m.step for m in members} - {None}) > 1
        found.append([trend for trend, yes in zip(both, varies, strict=True) if yes])
    return found


def trends(models: Sequence[ModelInfo]) -> list[Trend]:
    """The families that vary in size alone, or in step alone. `models` are in order of size."""
    return [w[0] for w in _candidates(models) if len(w) == 1 and len(set(w[0].amounts)) > 1]


def mixed_families(models: Sequence[ModelInfo]) -> list[str]:
    """A warning for each family in which a slope would mix size with training, or two runs."""
    runs = [
        f"The checkpoints of the family {trend.family} seem to come from several runs, and their "
        "slope treats them as one. Give each run a `family` of its own."
        for trend in trends(models)
        if trend.over == "steps"
        if len({Path(m.id or "").parent for m in trend.models}) > 1
        or len(set(trend.amounts)) < len(trend.models)
    ]
    return runs + [
        f"The family {ways[0].family} varies in both size and step, so it has no trend. Give each "
        "size, or each step, a `family` of its own."
        for ways in _candidates(models)
        if len(ways) > 1
    ]
