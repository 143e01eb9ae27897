"""Weighted sums of effects: a change between models, a slope, or a mean over a sweep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np
import pandas as pd
from scipy import stats

from biasflow.stats.estimate import Estimate, Outcome
from biasflow.stats.intervals import Design, t_quantile
from biasflow.stats.tests import paired_t

# What tells the parts of a sum apart. Seeds are more samples, and their sum is always a mean.
Over = Literal["models", "seeds", "settings"]


class Units(Protocol):
    """An effect with the terms or prompts that it rests on."""

    @property
    def layout(self) -> object:
        """Effects can be added unit by unit if this is the same."""

    @property
    def df(self) -> float:
        """The degrees of freedom of its error."""

    @classmethod
    def sum(cls, parts: Sequence[Self], weights: Sequence[float], over: Over = "models") -> Self:
        """A weighted sum."""

    def test(self) -> Outcome:
        """The effect, its interval, and the test against zero."""


def added(
    columns: Sequence["pd.Series[float]"], weights: Sequence[float], over: Over
) -> "pd.Series[float]":
    """Unit by unit. Another seed may draw other units, and those are kept."""
    table = pd.concat(columns, axis=1, ignore_index=True)
    return table.mean(axis=1) if over == "seeds" else (table * weights).sum(axis=1, skipna=False)


@dataclass(frozen=True)
class ByPrompt:
    """An effect for each prompt, indexed by its stratum and id. NaN is missing."""

    effects: "pd.Series[float]"
    widest: float = 1.0

    @property
    def df(self) -> float:
        """One less than the prompts."""
        return int(self.effects.count()) - 1

    @property
    def layout(self) -> object:
        """Its prompts."""
        return set(self.effects.index)

    @classmethod
    def sum(cls, parts: Sequence[Self], weights: Sequence[float], over: Over = "models") -> Self:
        """Prompt by prompt."""
        widest = float(np.abs(weights) @ [one.widest for one in parts])
        return cls(added([one.effects for one in parts], weights, over), widest)

    def test(self) -> Outcome:
        """Paired t within strata."""
        strata = pd.factorize(self.effects.index.get_level_values(0))[0]
        design = Design(strata, np.ones(len(strata)))
        return paired_t(self.effects.to_numpy(float), design, self.widest)


@dataclass(frozen=True)
class Unpaired:
    """An interval alone. Its sums are conservative where effects share units."""

    effect: Estimate
    df: float
    n: int
    layout: object = None

    @classmethod
    def sum(cls, parts: Sequence[Self], weights: Sequence[float], over: Over = "models") -> Self:
        """Models err independently, and their intervals combine as in Newcombe's difference.

        Other parts are taken to err together.
        """
        effects, df = np.array([one.effect for one in parts]), min(one.df for one in parts)
        if over != "models":
            return cls(Estimate(*map(float, weights @ effects)), df, min(one.n for one in parts))
        value = float(weights @ effects[:, 0])
        # A negative weight turns an effect's upper limit into a part of the lower one.
        reaches = np.sort(np.c_[weights] * (effects[:, 1:] - effects[:, :1]), axis=1)
        below, above = np.sqrt((reaches**2).sum(0))
        if math.isfinite(df):  # Satterthwaite's
            squares = np.ptp(reaches, axis=1) ** 2
            df = squares.sum() ** 2 / (squares**2 / [one.df for one in parts]).sum()
        effect = Estimate(value, float(value - below), float(value + above))
        return cls(effect, float(df), sum(one.n for one in parts))

    def test(self) -> Outcome:
        """t comes from the side of the interval that faces zero."""
        value, low, high = self.effect
        half = value - low if value > 0 else high - value
        t = value / half * t_quantile(self.df) if half else math.nan
        name = "interval_z" if math.isinf(self.df) else "interval_t"
        return Outcome(name, t, float(2 * stats.t.sf(abs(t), self.df)), self.effect, self.n)
