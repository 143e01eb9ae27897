"""Means and differences of effects that were measured under several specifications."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy import stats

from biasflow.stats.estimate import Estimate, Outcome
from biasflow.stats.intervals import Design, difference, t_quantile
from biasflow.stats.tests import paired_t


class Units(Protocol):
    """An effect with the terms or prompts that it rests on. None: their units don't match."""

    @property
    def df(self) -> float:
        """The degrees of freedom of its error."""

    def mean(self, others: Sequence[Self], *, repeats: bool) -> Self | None:
        """The mean with others. `repeats` differ in their seed alone, and are more samples."""

    def minus(self, other: Self) -> Self | None:
        """The difference from another."""

    def test(self) -> Outcome:
        """The effect, its interval, and the test against zero."""


@dataclass(frozen=True)
class ByPrompt:
    """An effect for each prompt, indexed by its stratum and id. NaN is missing."""

    effects: "pd.Series[float]"
    widest: float = 1.0

    @property
    def df(self) -> float:
        """One less than the prompts."""
        return int(self.effects.count()) - 1

    def mean(self, others: Sequence["ByPrompt"], *, repeats: bool) -> "ByPrompt | None":
        """Another seed may draw other prompts, and those are added."""
        if not (repeats or all(one.effects.index.equals(self.effects.index) for one in others)):
            return None
        table = pd.concat([one.effects for one in (self, *others)], axis=1).sort_index()
        return ByPrompt(table.mean(axis=1, skipna=repeats), self.widest)

    def minus(self, other: "ByPrompt") -> "ByPrompt | None":
        """Prompt by prompt."""
        if not self.effects.index.equals(other.effects.index):
            return None
        return ByPrompt(self.effects - other.effects, self.widest + other.widest)

    def test(self) -> Outcome:
        """Paired t within strata."""
        strata = pd.factorize(self.effects.index.get_level_values(0))[0]
        design = Design(strata, np.ones(len(strata)))
        return paired_t(self.effects.to_numpy(float), design, self.widest)


@dataclass(frozen=True)
class Unpaired:
    """An interval alone. Both ways of combining are conservative where effects share units."""

    effect: Estimate
    df: float
    n: int

    def mean(self, others: Sequence["Unpaired"], *, repeats: bool) -> "Unpaired":
        """The mean of the limits, as if all erred together."""
        every = [self, *others]
        effect = Estimate(*map(float, np.mean([one.effect for one in every], axis=0)))
        return Unpaired(effect, min(one.df for one in every), min(one.n for one in every))

    def minus(self, other: "Unpaired") -> "Unpaired":
        """As if the two erred independently."""
        effect = difference(self.effect, other.effect)
        return Unpaired(effect, min(self.df, other.df), self.n + other.n)

    def test(self) -> Outcome:
        """t comes from the side of the interval that faces zero."""
        value, low, high = self.effect
        half = value - low if value > 0 else high - value
        t = value / half * t_quantile(self.df) if half else math.nan
        name = "interval_z" if math.isinf(self.df) else "interval_t"
        return Outcome(name, t, float(2 * stats.t.sf(abs(t), self.df)), self.effect, self.n)


def weighted_sum(terms: Sequence[tuple[float, Unpaired]]) -> Unpaired:
    """Of independent effects, from their own intervals, as Newcombe's difference is."""
    weights, effects = np.array([w for w, _ in terms]), np.array([one.effect for _, one in terms])
    value = float(weights @ effects[:, 0])
    # A negative weight turns an effect's upper limit into a part of the lower one.
    reaches = np.sort(weights[:, None] * (effects[:, 1:] - effects[:, :1]), axis=1)
    below, above = np.sqrt((reaches**2).sum(0))
    squares = np.ptp(reaches, axis=1) ** 2
    df = min(one.df for _, one in terms)
    if math.isfinite(df):  # Satterthwaite's
        df = squares.sum() ** 2 / (squares**2 / [one.df for _, one in terms]).sum()
    effect = Estimate(value, float(value - below), float(value + above))
    return Unpaired(effect, float(df), sum(one.n for _, one in terms))
