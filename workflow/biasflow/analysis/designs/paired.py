"""Every model gets the same items, and each unit gives one value."""

from dataclasses import dataclass

import pandas as pd
from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Design, Effect, Side, Weights
from biasflow.analysis.gate import events
from biasflow.stats import tests
from biasflow.stats.combining import ByPrompt


@dataclass(eq=False)
class Paired(Design):
    """The outcomes' index names the item. Models are compared item by item, and a unit's value is
    the mean of its items. The test is t over the units, within any column `stratum`.
    """

    unit: tuple[str, ...] = ()  # the columns that name a unit. Default: each item is one
    span: float = 1.0  # from the lowest value that a measure can have to the highest
    samples: int = 0  # if each value is the share of so many outputs of a prompt
    available: int = 0  # the units that there were to draw from, if that is known

    @override
    def effect(self, contrast: Contrast, models: Weights) -> Effect:
        tables = [self.rows(model, contrast.where) for model in models]
        rows, values = tables[0], 0 * tables[0][contrast.measure]
        for table, weight in zip(tables, models.values(), strict=True):
            values += weight * table[contrast.measure].reindex(rows.index)
        if len(models) == 1:
            values -= contrast.ideal or 0

        if contrast.weights:
            groups = [
                weight * self.by_unit(values.where(rows["group"] == group), rows)
                for group, weight in contrast.weights.items()
            ]
            effects = pd.concat(groups, axis=1).sum(axis=1, skipna=False)
        else:
            effects = self.by_unit(values, rows)
        span = self.span * (sum(map(abs, contrast.weights.values())) or 1)
        units = ByPrompt(effects, span * sum(map(abs, models.values())) / 2)
        return Effect(units.test(), units)

    @override
    def sides(self, contrast: Contrast, model: str) -> list[Side]:
        """The mean of a prompt's outputs hides their spread, so they count as zeros and ones."""
        sides, k = super().sides(contrast, model), self.samples
        if k < 2:
            return sides
        return [
            side._replace(
                values=events(side.values.sum() * k, len(side.values) * k), due=side.due * k
            )
            for side in sides
        ]

    def by_unit(self, values: "pd.Series[float]", rows: pd.DataFrame) -> "pd.Series[float]":
        """Each unit's value, indexed by its stratum and its name."""
        strata = rows["stratum"] if "stratum" in rows else pd.Series("all", rows.index)
        names = [rows[column] for column in self.unit] or [rows.index.to_series()]
        return values.groupby([strata, *names]).mean()


class PairedEvents(Paired):
    """Each item is a unit, and is a yes or a no. That allows exact tests, but not of a slope."""

    @override
    def effect(self, contrast: Contrast, models: Weights) -> Effect:
        outcome, units = super().effect(contrast, models)
        assert isinstance(units, ByPrompt)
        if list(models.values()) == [1, -1]:
            outcome = tests.mcnemar(units.effects.to_numpy(float))
        elif len(models) == 1 and contrast.ideal == 0.5:
            outcome = tests.against_half(int((units.effects > 0).sum()), int(units.effects.count()))
        return Effect(outcome, units)
