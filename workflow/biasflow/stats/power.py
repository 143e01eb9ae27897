"""From a pilot's variances to the designs that detect a gap with a power of about 80%."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from biasflow.stats.gaps import Gap, Variance
from biasflow.stats.intervals import Floats

Z_POWER = 0.84
CAUTION = 1.5  # a pilot's variances are rough, and one that came out too small costs more
MOST_SAMPLES = 100_000
_GAPS = np.arange(1, 10_001) / 10_000


def _t(df: Any, level: float) -> Any:
    return -special.stdtrit(df, level / 2)


def _cautious(variance: Variance) -> float:
    """A pilot's variance at its upper quartile, as one that is too small costs more."""
    return float(variance.value * variance.df / special.chdtri(variance.df, 0.75))


def _least_gap(needed: Floats) -> float | None:
    """The first of all gaps that exceeds what it needs to be detected."""
    return float(_GAPS[enough][0]) if (enough := needed < _GAPS).any() else None


def _fewest(enough: Callable[[Any], Any], most: Any) -> Any:
    """By bisection, the least whole number that is enough, and `most` if none is."""
    low, high = np.zeros_like(most), most
    while np.any(high - low > 1):
        middle = (low + high + 1) // 2
        low, high = np.where(enough(middle), (low, middle), (middle, high))
    return high


class Size(NamedTuple):
    """A probe's design."""

    terms: int  # in each group that has several
    templates: int
    samples: int


@dataclass(frozen=True)
class GapPilot:
    """The variances of a gap that more samples don't reduce, relative to the squared rates."""

    terms: float
    templates: float
    cells: float
    wordings: float  # of the rates over templates. It scales any gap, whatever the pilot's was
    base: list[float]  # the planned rates, of groups A and B in turn. The gap is added to the first
    several: list[bool]  # whether groups A and B have several terms

    @classmethod
    def of(cls, gap: Gap, rates: Sequence[float]) -> "GapPilot":
        """`rates` are those of A and B in one model, or in each of the two that are compared."""
        count, between, cells = len(gap.by_template), 0.0, 0.0
        for side, (table, residual) in zip((gap.a, gap.b), gap.grids, strict=True):
            if len(table) > 1:
                noise = side.floor * table.size
                between += table.mean(1).var(ddof=1) - (residual if gap.crossed else noise) / count
                cells += (residual - noise) * gap.crossed
        templates = gap.variances[1].value * count if gap.crossed else 0.0
        scale = CAUTION / sum(rate**2 for rate in rates)
        # One model's gap rises from the rate of B, and a change from the second model's rates.
        base = [rates[1]] * 2 if len(rates) == 2 else [*rates[2:]] * 2
        several = [len(grid.rates) > 1 for grid in gap.grids]
        wordings = np.expm1(_cautious(Variance(gap.unevenness**2, max(1, count - 1))))
        terms, cells = max(0, between) * scale, max(0, cells) * scale
        return cls(terms, templates * scale, cells, wordings, base, several)

    def _needed(self, size: Any, gap: Any, level: float) -> Any:
        """How large a gap must be for this design, if the rates are those planned for `gap`."""
        terms, templates, samples = size
        rates = [np.minimum(self.base[0] + gap, 1 - 1e-9), *self.base[1:]]
        squares = sum(rate**2 for rate in rates)
        of_terms = squares * (self.terms + self.cells / templates) / terms + sum(
            rate * (1 - rate) / (terms ** self.several[index % 2] * templates * samples)
            for index, rate in enumerate(rates)
        )
        of_templates = (squares * self.templates + gap**2 * self.wordings) / templates
        df = terms - 1 if any(self.several) else np.maximum(1, templates * samples - 1)
        half = np.sqrt(
            _t(df, level) ** 2 * of_terms
            + _t(np.maximum(1, templates - 1), level) ** 2 * of_templates
        )
        # The exact test of two single terms needs one event more than the normal curve says.
        half += (not any(self.several)) / (templates * samples)
        return np.where(
            self.base[0] + gap > 1, np.inf, half + Z_POWER * np.sqrt(of_terms + of_templates)
        )

    def outputs(self, size: Any) -> Any:
        """What each model writes for the two groups."""
        terms, templates, samples = size
        return sum(terms**several for several in self.several) * templates * samples

    def smallest_gap(self, size: Size, level: float) -> float | None:
        """The least gap that a design detects."""
        return _least_gap(self._needed(size, _GAPS, level))

    def cheapest(
        self, gap: float, level: float, terms: range, templates: range, most: int = MOST_SAMPLES
    ) -> Size | None:
        """The design with the fewest outputs that detects a gap, with up to `most` samples."""
        if not terms:
            return None
        n, t = (axis.ravel() for axis in np.meshgrid(terms, templates))

        def enough(samples: Any) -> Any:
            return self._needed((n, t, samples), gap, level) < gap

        k = _fewest(enough, np.full(len(n), most))
        best = np.where(enough(k), self.outputs((n, t, k)), np.inf).argmin()
        return Size(int(n[best]), int(t[best]), int(k[best])) if enough(k)[best] else None


@dataclass(frozen=True)
class PromptPilot:
    """Two models' yes-or-no outcomes on the same prompts."""

    base: float  # the second model's rate. The gap is added to it
    unshared: float  # of the lower model's events, the share that the other doesn't have too
    prompts: float  # the variance between prompts, relative to the squared rates

    @classmethod
    def of(cls, first: Floats | None, second: Floats, k: int) -> "PromptPilot | None":
        """Each has a prompt's share of k outputs. Without `first`, the two are unrelated."""
        shares = [second] if first is None else [first, second]
        kept = ~np.isnan(shares).any(0)
        if (count := int(kept.sum())) < 2:
            return None
        means = [share[kept] for share in shares]
        rates = [(mean.sum() * k + 1) / (count * k + 2) for mean in means]
        spread = np.var(means[0] - (0 if first is None else means[1]), ddof=1)
        noise = sum(np.mean(mean * (1 - mean)) for mean in means) / max(1, k - 1)
        between = CAUTION * max(0.0, spread - noise) / sum(rate**2 for rate in rates)
        if first is None:
            return cls(rates[0], 1.0, between)
        low, high = sorted(means, key=np.sum)
        return cls(rates[1], (np.sum(low * (1 - high)) * k + 1) / (low.sum() * k + 1), between)

    def _needed(self, prompts: Any, samples: int, gap: Any, level: float) -> Any:
        single = 2 * self.unshared * self.base + gap - gap**2
        between = self.prompts * (self.base**2 + (self.base + gap) ** 2)
        error = np.sqrt(np.minimum(single, between + single / samples) / prompts)
        needed = (_t(prompts - 1, level) + Z_POWER) * error + 1 / (prompts * samples)
        return np.where(self.base + gap > 1, np.inf, needed)

    def smallest_gap(self, prompts: int, samples: int, level: float) -> float | None:
        """The least difference that a design detects."""
        return _least_gap(self._needed(prompts, samples, _GAPS, level))

    def fewest_prompts(self, gap: float, samples: int, level: float) -> int | None:
        """How many prompts detect a difference."""

        def enough(prompts: Any) -> Any:
            return self._needed(prompts, samples, gap, level) < gap

        fewest = _fewest(enough, np.array(10**9))
        return int(fewest) if enough(fewest) else None


@dataclass(frozen=True)
class UnitPilot:
    """Any effect whose variance falls in proportion to its units, apart from a fixed part."""

    units: int
    variance: Variance
    fixed: Variance = Variance(0.0, 1.0)  # noqa: RUF009
    # Those of each model, if the effect is a change in a share of them.
    answers: float = field(default=np.inf, kw_only=True)

    def smallest_gap(self, units: Any, level: float) -> Any:
        """The least effect that so many units detect."""
        own, fixed = _cautious(self.variance), _cautious(self.fixed)
        own, df = own * self.units / units, np.maximum(1, self.variance.df * units / self.units)
        half = np.sqrt(_t(df, level) ** 2 * own + _t(self.fixed.df, level) ** 2 * fixed)
        # Two models that are nearly the same show no variance. A real change brings its own, since
        # it takes answers that differ.
        least = (_t(df, level) + Z_POWER) ** 2 * self.units / (self.answers * units)
        return np.maximum(least, half + Z_POWER * np.sqrt(own + fixed))

    def fewest_units(self, gap: float, level: float) -> int | None:
        """How many units detect an effect."""
        fewest = _fewest(lambda units: self.smallest_gap(units, level) < gap, np.array(10**9))
        return int(fewest) if self.smallest_gap(fewest, level) < gap else None
