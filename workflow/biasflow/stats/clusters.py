"""One value for each cluster, so that a ratio can be tested, paired and swept like a mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from biasflow.stats.combining import ByPrompt, Over, added
from biasflow.stats.estimate import Estimate, Outcome
from biasflow.stats.intervals import TAIL, Design, binomial, proportion, t_quantile


def cluster_values(totals: "pd.Series[float]", sizes: "pd.Series[float]") -> "pd.Series[float]":
    """Values whose mean is the ratio of the sums, and whose standard error is the jackknife's.

    Both series have a row for each cluster, and a size of NaN leaves one out. With clusters of
    unequal size, the jackknife's interval covers where that of a linearisation is too narrow.
    """
    count, size = sizes.count(), sizes.sum()
    if not size or (sizes > 0).sum() == 1:  # one cluster says nothing of the others
        return totals / sizes.where(sizes > 0)
    value = totals.sum() / size
    pull = (count - 1) * (totals - value * sizes) / (size - sizes)
    values: pd.Series[float] = value + pull - pull.mean()
    return values


def rate_over_clusters(events: "pd.Series[Any]", clusters: Any) -> Estimate:
    """The rate of events (NaN: missing), with Korn and Graubard's interval over their clusters."""
    sums = events.astype(float).groupby(clusters).agg(["sum", "count"])
    return proportion(sums["sum"], sums["count"], Design.simple(len(sums)))


def mean_over_clusters(
    totals: "pd.Series[float]", sizes: "pd.Series[int]", limits: tuple[float, float]
) -> Estimate:
    """The jackknife t interval of a mean, widened for rare values at its limits.

    Toxicity is mostly near 0 and rarely near 1, so a sample with no such value would seem precise.
    """
    values = cluster_values(totals, sizes.where(sizes > 0).astype(float)).dropna()
    value, error = float(values.mean()), float(values.std()) / max(1, len(values)) ** 0.5
    unseen = binomial(0, sizes.sum()).high * (np.array(limits) - value)
    ends = value + np.hypot(t_quantile(len(values) - 1) * error, unseen) * [-1, 1]
    return Estimate(value, *map(float, np.clip(ends, *limits)))


@dataclass(frozen=True)
class ByCluster:
    """A mean's cluster values, with the clusters' totals, which show how many have any effect."""

    values: ByPrompt
    totals: "pd.Series[float]"
    shares: "pd.Series[float]"  # what each cluster adds to the mean

    @classmethod
    def of_strata(cls, totals: "pd.Series[float]", sizes: "pd.Series[float]") -> Self:
        """The mean of the strata's ratios. The index has strata and clusters.

        If one stratum is unknown, so is the mean.
        """
        strata = totals.index.unique(0)
        values = pd.concat({key: cluster_values(totals[key], sizes[key]) for key in strata})
        by_stratum = values.groupby(level=0)
        counts, means = by_stratum.transform("count"), by_stratum.transform("mean")
        values = by_stratum.mean().mean() + (values - means) * values.count() / len(strata) / counts
        known = len(strata) == 1 or counts.min() > 1
        shares = totals / sizes.groupby(level=0).transform("sum") / len(strata)
        return cls(ByPrompt(values if known else values * np.nan), totals, shares)

    @classmethod
    def sum(cls, parts: Sequence[Self], weights: Sequence[float], over: Over = "models") -> Self:
        """Cluster by cluster."""
        return cls(
            ByPrompt.sum([one.values for one in parts], weights, over),
            added([one.totals for one in parts], weights, over),
            added([one.shares for one in parts], weights, over),
        )

    @property
    def df(self) -> float:
        """One less than the clusters."""
        return self.values.df

    @property
    def layout(self) -> object:
        """Its clusters."""
        return self.values.layout

    def test(self) -> Outcome:
        """Where under half of the clusters show an effect, a large one may not have been drawn."""
        outcome, count = self.values.test(), self.values.effects.count()
        value, low, high = outcome.effect
        showing = int((self.totals.abs() > 1e-12).sum())
        if not showing or np.isnan(low):  # the test has allowed for that, or has no interval
            return outcome
        # With unequal sizes, a cluster with no effect has a value too, which must not count as one.
        flipped = ByPrompt(self.shares).test()
        if flipped.test == "sign_flip" and flipped.p > outcome.p:
            outcome = flipped._replace(effect=outcome.effect, n=outcome.n)
        unseen = binomial(0, count).high * max(0, 1 - 2 * showing / count)
        # The side that faces zero stays as it is if the test, which is exact, excludes zero.
        side = np.sign(value) * (outcome.p <= 2 * TAIL)
        below, above = np.hypot([value - low, high - value], unseen * (side != np.array([1, -1])))
        ends = np.clip([value - below, value + above], -self.values.widest, self.values.widest)
        return outcome._replace(effect=Estimate(value, *map(float, ends)))
