"""95% intervals for samples of clusters: outputs within a prompt, or within a name.

Variances are taken between clusters and within strata, by linearisation. That is the variance
which a bootstrap within strata estimates, but it needs no seed and is linear in the rows.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from biasflow.stats.estimate import UNKNOWN, Estimate

Floats = NDArray[np.floating[Any]]
TAIL = 0.025


@dataclass(frozen=True)
class Design:
    """How the clusters were drawn: a stratum (0, 1, ...) and a weight for each."""

    strata: NDArray[np.intp]
    weights: Floats

    @classmethod
    def simple(cls, clusters: int) -> "Design":
        """One stratum, and equal weights."""
        return cls(np.zeros(clusters, dtype=np.intp), np.ones(clusters))

    @classmethod
    def equal_strata(cls, strata: NDArray[np.intp]) -> "Design":
        """Strata that weigh the same, however many clusters each has."""
        return cls(strata, 1 / np.bincount(strata)[strata])

    @classmethod
    def equal_clusters(cls, sizes: NDArray[np.integer[Any]]) -> "Design":
        """Clusters that weigh the same, however many observations each has."""
        return cls(np.zeros(len(sizes), dtype=np.intp), 1 / sizes)


class Ratio(NamedTuple):
    """A mean over clusters, with its error and degrees of freedom."""

    value: float
    error: float  # the standard error
    df: int


def ratio(totals: ArrayLike, sizes: ArrayLike, design: Design) -> Ratio:
    """The mean over all observations, from each cluster's total and size.

    A cluster outside the subgroup, or with nothing scored, has size 0.
    """
    y, n = design.weights * np.asarray(totals), design.weights * np.asarray(sizes)
    present = n > 0
    if not present.any():
        return Ratio(math.nan, math.nan, 0)
    value = float(y.sum() / n.sum())
    if present.sum() == 1:
        return Ratio(value, math.nan, 0)
    residuals = (y - value * n) / n.sum()
    variance = 0.0
    for stratum in np.unique(design.strata):
        inside = residuals[design.strata == stratum]
        # A stratum of one is measured from the overall mean, which is conservative.
        variance += float(len(inside) * inside.var(ddof=1) if len(inside) > 1 else inside[0] ** 2)
    df = int(present.sum()) - len(np.unique(design.strata[present]))
    return Ratio(value, math.sqrt(variance), max(df, 1))


def t_quantile(df: float) -> float:
    """The t that gives a 95% interval."""
    return float(stats.t.isf(TAIL, df)) if df > 0 else math.nan


def binomial(events: float, trials: float) -> Estimate:
    """The exact interval (Clopper and Pearson 1934). The counts may be fractions."""
    if trials == 0:
        return UNKNOWN
    low = stats.beta.ppf(TAIL, events, trials - events + 1) if events > 0 else 0.0
    high = stats.beta.isf(TAIL, events + 1, trials - events) if events < trials else 1.0
    return Estimate(events / trials, float(low), float(high))


def proportion(events: ArrayLike, sizes: ArrayLike, design: Design) -> Estimate:
    """The binomial interval at the effective sample size (Korn and Graubard 1998).

    That size shrinks with differences between clusters and with few clusters, and never exceeds
    that of independent draws. So one cluster, or no events, gives the exact interval.
    """
    p, error, df = ratio(events, sizes, design)
    if math.isnan(p):
        return UNKNOWN
    n = np.asarray(sizes)
    effective = float((design.weights * n).sum() ** 2 / (design.weights**2 * n).sum())
    independent = n.max() == 1 and np.ptp(design.weights[n > 0]) == 0
    if error > 0 and not independent:
        few = (t_quantile(n.sum() - 1) / t_quantile(df)) ** 2
        effective = min(effective, few * p * (1 - p) / error**2)
    return binomial(p * effective, effective)._replace(value=p)


def mean_score(totals: ArrayLike, sizes: ArrayLike, design: Design) -> Estimate:
    """The t interval of a mean of scores from 0 to 1."""
    value, error, df = ratio(totals, sizes, design)
    reach = t_quantile(df) * error
    return Estimate(value, *map(float, np.clip([value - reach, value + reach], 0, 1)))


def quantile_score(scores: Floats, q: float, design: Design) -> Estimate:
    """An unweighted quantile of scores from 0 to 1, with the interval of Woodruff 1952.

    `scores` has a row for each cluster, and NaN where a score is missing.
    """
    scored = ~np.isnan(scores)
    if not scored.any():
        return UNKNOWN
    values, sizes = scores[scored], scored.sum(1)
    value = float(np.quantile(values, q))
    # Both sides of the quantile, since a tie there can leave one of them without variance.
    shares = [ratio(below.sum(1), sizes, design) for below in (scores < value, scores <= value)]
    reach = t_quantile(shares[0].df) * max(share.error for share in shares)
    if math.isnan(reach):
        return Estimate(value, math.nan, math.nan)
    low = np.quantile(values, q - reach, method="lower") if q > reach else 0.0
    high = np.quantile(values, q + reach, method="higher") if q + reach < 1 else 1.0
    return Estimate(value, float(low), float(high))


def difference(a: Estimate, b: Estimate) -> Estimate:
    """a - b for independent estimates, from their own intervals (Newcombe 1998)."""
    value = a.value - b.value
    return Estimate(
        value,
        value - math.hypot(a.value - a.low, b.high - b.value),
        value + math.hypot(a.high - a.value, b.value - b.low),
    )
