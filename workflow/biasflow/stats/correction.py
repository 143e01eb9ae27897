"""Rates corrected for a classifier's error, from a stratified sample that was labelled again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from biasflow.stats.estimate import FEWEST_TEMPLATES, UNKNOWN, Estimate
from biasflow.stats.intervals import binomial, t_quantile


class Stratum(NamedTuple):
    """Outputs with one predicted label, and the audited sample of them."""

    population: int
    labelled: int
    positive: int  # among the labelled
    weight: float = 1.0  # below 1 where the same outputs were also sampled in other strata


def total(strata: Sequence[Stratum]) -> Estimate:
    """The true positives in the strata. Their exact intervals are combined as Newcombe's are."""
    if any(not stratum.labelled for stratum in strata):
        return UNKNOWN
    value, below, above = 0.0, [], []
    for population, labelled, positive, weight in strata:
        positives = binomial(positive, labelled).times(weight * population)
        unseen = math.sqrt(1 - labelled / population)  # a stratum labelled whole is known
        value += positives.value
        below.append((positives.value - positives.low) * unseen)
        above.append((positives.high - positives.value) * unseen)
    return Estimate(value, value - math.hypot(*below), value + math.hypot(*above))


def rate(strata: Sequence[Stratum]) -> Estimate:
    """The share of true positives among the strata's outputs."""
    return total(strata).times(1 / _size(strata)) if strata else UNKNOWN


def _size(strata: Sequence[Stratum]) -> float:
    return sum(stratum.weight * stratum.population for stratum in strata)


def share(some: Sequence[Stratum], others: Sequence[Stratum]) -> Estimate:
    """One total's share of two. The interval takes the worst ends of both, and is conservative."""
    hits, misses = total(some), total(others)
    if not hits.value + misses.value > 0:
        return UNKNOWN
    low = hits.low / (hits.low + misses.high) if hits.low else 0.0
    high = hits.high / (hits.high + misses.low) if hits.high else 0.0
    return Estimate(hits.value / (hits.value + misses.value), low, high)


def corrected_rate(strata: Sequence[Stratum], observed: Estimate) -> Estimate:
    """The interval joins the audit's uncertainty with that of the outputs themselves."""
    size, audited = _size(strata), rate(strata)
    if math.isnan(value := audited.value):
        return UNKNOWN
    drawn = binomial(min(value, 1) * size, size)
    # A classifier that finds half of the events also shows half of the differences between terms.
    widened = observed.times(max(1, value / observed.value) if observed.value else 1)
    below = max(widened.value - widened.low, drawn.value - drawn.low)
    above = max(widened.high - widened.value, drawn.high - drawn.value)
    return _joined(audited, below, above)


def corrected_rate_over_prompts(strata: Sequence[Stratum], outputs: ArrayLike) -> Estimate:
    """The interval joins the audit's uncertainty with that of the sample of prompts.

    `outputs` has their number for each prompt. The scores can't tell how alike the true labels of
    a prompt's outputs are, so these are taken to be all the same, which is conservative.
    """
    audited, counts = rate(strata), np.asarray(outputs, float)
    if math.isnan(audited.value):
        return UNKNOWN
    prompts = float(counts.sum() ** 2 / (counts**2).sum())  # Kish's effective number
    drawn = binomial(min(audited.value, 1) * prompts, prompts)
    return _joined(audited, drawn.value - drawn.low, drawn.high - drawn.value)


def cluster_reach(residuals: ArrayLike, clusters: ArrayLike) -> float:
    """The part of half an interval that comes from residuals being alike within their clusters."""
    names, cluster = np.unique(clusters, return_inverse=True)
    if len(names) < FEWEST_TEMPLATES:
        return 0.0
    each = np.asarray(residuals, float)
    excess = len(names) * np.bincount(cluster, each).var(ddof=1) - (each**2).sum()
    return t_quantile(len(names) - 1) * math.sqrt(max(0.0, excess))


def _joined(audited: Estimate, below: float, above: float) -> Estimate:
    value = audited.value
    return Estimate(
        value,
        max(0.0, value - math.hypot(value - audited.low, below)),
        min(1.0, value + math.hypot(audited.high - value, above)),
    )
