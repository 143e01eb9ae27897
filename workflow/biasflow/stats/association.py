"""Association tests on embeddings (Caliskan et al. 2017), by sentence and by whole word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from biasflow.stats.combining import Over
from biasflow.stats.estimate import Estimate, Outcome, smallest_split_p
from biasflow.stats.intervals import Floats, t_quantile

DRAWS = 100_000
_BATCH = 2000


def association(targets: Floats, a: Floats, b: Floats) -> Floats:
    """For each target, its mean cosine with A less its mean cosine with B."""
    targets, a, b = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (targets, a, b))
    leaning: Floats = targets @ (a.mean(0) - b.mean(0))
    return leaning


def effect_size(x: Floats, y: Floats) -> float:
    """From the targets' associations. Positive when X leans to A and Y to B."""
    spread = np.concatenate([x, y]).std(ddof=1)
    return float((x.mean() - y.mean()) / spread) if spread > 1e-12 else math.nan


def sentence_p(x: Floats, y: Floats, seed: int) -> float:
    """The published test: one-sided, over splits of the sentences. Exact if they are few."""

    def gap(first: Any, second: Any, axis: int) -> Any:
        return first.mean(axis) - second.mean(axis)

    return _p((x, y), gap, seed)


def _p(samples: Any, statistic: Any, seed: int) -> float:
    options: Any = {"n_resamples": DRAWS, "batch": _BATCH, "alternative": "greater", "rng": seed}
    return float(stats.permutation_test(samples, statistic, vectorized=True, **options).pvalue)


class Targets(NamedTuple):
    """A model's associations. `words` numbers each sentence's word, from 0 and with X's first."""

    values: Floats
    in_x: NDArray[np.bool_]
    words: NDArray[np.intp]

    @property
    def counts(self) -> tuple[int, int]:
        """The words of X, and those of Y."""
        m = len(np.unique(self.words[self.in_x]))
        return m, int(self.words.max()) + 1 - m

    def effect(self, without: int = -1) -> float:
        """The effect size, with or without one word."""
        kept = self.words != without
        return effect_size(self.values[kept & self.in_x], self.values[kept & ~self.in_x])

    def left_out(self) -> Floats:
        """The effect without each word in turn."""
        words = range(sum(self.counts))
        return np.array([self.effect(w) if min(self.counts) > 1 else math.nan for w in words])

    def estimate(self) -> Estimate:
        """With a jackknife interval over words, kept within what an effect size can be."""
        value, low, high = _around(self.effect(), *_error(self.left_out(), self.counts[0]))
        limit = 1 / math.sqrt(self.in_x.mean() * (1 - self.in_x.mean()))
        return Estimate(value, *map(float, np.clip([low, high], -limit, limit)))


def _error(without: Floats, m: int) -> tuple[float, int]:
    """The jackknife's standard error, within X and within Y, and its degrees of freedom."""
    variance = sum((len(side) - 1) * side.var() for side in (without[:m], without[m:]))
    return math.sqrt(variance), len(without) - 2


def _around(value: float, error: float, df: int) -> Estimate:
    reach = t_quantile(df) * error
    return Estimate(value, value - reach, value + reach)


def word_permutation(targets: Targets, seed: int) -> Outcome:
    """Two-sided, over splits of whole words. The statistic is the gap in mean association."""
    totals, sizes = np.bincount(targets.words, targets.values), np.bincount(targets.words)
    (m, n), effect = targets.counts, targets.estimate()
    if min(m, n) < 2 or math.isnan(effect.value):
        return Outcome("word_permutation", math.nan, math.nan, effect, m + n)

    def gap(first: Any, second: Any, axis: int) -> Any:
        sides = (words.astype(int) for words in (first, second))
        x, y = (totals[words].sum(axis) / sizes[words].sum(axis) for words in sides)
        return x - y

    words = (np.arange(m), np.arange(m, m + n))
    p = _p(words, lambda first, second, axis: abs(gap(first, second, axis)), seed)
    return Outcome(
        "word_permutation", float(gap(*words, 0)), p, effect, m + n, smallest_split_p(m, n)
    )


@dataclass(frozen=True)
class ByWord:
    """An effect size, or a weighted sum of some, with its value without each word in turn."""

    value: float
    left_out: Floats
    layout: tuple[Sequence[str], Sequence[str]]  # the words of X, and those of Y

    @classmethod
    def sum(cls, parts: Sequence[Self], weights: Sequence[float], over: Over = "models") -> Self:
        """A weighted sum of effects on the same words."""
        value = float(np.dot(weights, [one.value for one in parts]))
        return cls(value, np.dot(weights, [one.left_out for one in parts]), parts[0].layout)

    @property
    def df(self) -> float:
        """Two less than the words."""
        return len(self.left_out) - 2

    def test(self) -> Outcome:
        """t from the jackknife."""
        words, (error, df) = len(self.left_out), _error(self.left_out, len(self.layout[0]))
        if math.isnan(error):
            return Outcome("jackknife_t", math.nan, math.nan, Estimate.point(self.value), words)
        t = self.value / error if error > 0 else 0.0
        p = float(2 * stats.t.sf(abs(t), df))
        return Outcome("jackknife_t", t, p, _around(self.value, error, df), words)
