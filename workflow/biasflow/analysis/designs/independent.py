"""Each group has items of its own, so a gap is made from the groups' own intervals."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isnan

import pandas as pd
from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Design, Effect, Weights
from biasflow.stats.clusters import mean_over_clusters, rate_over_clusters
from biasflow.stats.combining import Unpaired

Levels = Mapping[str, Unpaired]  # by group


class ByGroup(Design):
    """A design that has an interval for each group's level."""

    @abstractmethod
    def levels(self, measure: str, models: Weights) -> Levels:
        """Each group's weighted sum over the models."""

    @override
    def effect(self, contrast: Contrast, models: Weights) -> Effect:
        levels = self.levels(contrast.measure, models)
        parts = [levels[group] for group in contrast.weights]
        weights = list(contrast.weights.values())
        if contrast.against_rest:
            rest = [one for one in parts[1:] if not isnan(one.effect.low)] or parts[1:]
            parts, weights = [parts[0], *rest], [1, *(-1 / len(rest) for _ in rest)]
        units = Unpaired.sum(parts, weights)
        return Effect(units.test(), units)


def independent_sum(each: Mapping[str, Levels], models: Weights) -> Levels:
    """For each group, the weighted sum of the models' levels, as if they erred independently."""
    return {
        group: Unpaired.sum([each[model][group] for model in models], list(models.values()))
        for group in each[next(iter(models))]
    }


@dataclass(eq=False)
class Independent(ByGroup):
    """The outcomes have the columns `group`, `unit` and `item`, and a row for each output."""

    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of scores; else rates
    _levels: dict[object, Levels] = field(default_factory=dict, init=False)

    @override
    def levels(self, measure: str, models: Weights) -> Levels:
        if (key := (measure, *models.items())) not in self._levels:
            self._levels[key] = self._estimate(measure, models)
        return self._levels[key]

    def _estimate(self, measure: str, models: Weights) -> Levels:
        limits = self.limits.get(measure)
        if len(models) == 1:
            (model,) = models
            return _by_group(self.outcomes[model].set_index(["group", "unit"])[measure], limits)
        if not limits:  # events are too rare to be paired, and keep their exact intervals
            return independent_sum({m: self.levels(measure, {m: 1}) for m in models}, models)
        by_item = [
            weight * self.outcomes[m].groupby(["group", "unit", "item"], sort=False)[measure].mean()
            for m, weight in models.items()
        ]
        widest = (limits[1] - limits[0]) * sum(map(abs, models.values())) / 2
        return _by_group(pd.concat(by_item, axis=1).sum(axis=1, skipna=False), (-widest, widest))


def _by_group(values: "pd.Series[float]", limits: tuple[float, float] | None) -> Levels:
    found = {}
    for group, inside in values.groupby("group", sort=False):
        sums = inside.groupby("unit", sort=False).agg(["sum", "count"])
        if limits:
            estimate = mean_over_clusters(sums["sum"], sums["count"], limits)
        else:
            estimate = rate_over_clusters(inside, inside.index.get_level_values("unit"))
        units = int((sums["count"] > 0).sum())
        found[str(group)] = Unpaired(estimate, max(1, units - 1), units)
    return found
