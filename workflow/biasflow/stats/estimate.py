"""What statistics return, and need. Planning imports this, so it needs no numerical library."""

import math
from collections.abc import Sequence
from itertools import accumulate
from operator import mul
from typing import NamedTuple

FEWEST_TEMPLATES = 3  # from which the variance between them is estimated
FEW_TERMS, FEW_TEMPLATES = 10, 5  # with fewer, intervals are rough or wide
LARGEST_LOG = 700.0  # of a ratio that a float can hold


class Estimate(NamedTuple):
    """A value and its 95% interval. What is not known is NaN."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        """The estimate scaled by a positive factor."""
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def exp(self) -> "Estimate":
        """A ratio, from its logarithm."""
        return Estimate(*(math.inf if x > LARGEST_LOG else math.exp(x) for x in self))

    @property
    def side(self) -> int:
        """1 if the interval lies above zero, -1 if below, and else 0."""
        return int(self.low > 0) - int(self.high < 0)

    def within(self, margin: float | None) -> bool:
        """Whether the interval lies inside plus and minus a margin."""
        return margin is not None and bool(-margin < self.low and self.high < margin)

    @classmethod
    def point(cls, value: float) -> "Estimate":
        """A value with no interval."""
        return cls(value, math.nan, math.nan)


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class Outcome(NamedTuple):
    """The result of a test."""

    test: str
    statistic: float
    p: float
    effect: Estimate
    n: int  # the units that the test counts: pairs, or those of both sides together
    smallest_p: float = 0.0  # the least that any data of this size could give


def smallest_split_p(m: int, n: int) -> float:
    """The least p that a split of m against n can give."""
    return min(1.0, (2 if m == n else 1) / math.comb(m + n, m))


def smallest_crossed_p(terms: Sequence[int], outputs_of_term: int) -> float:
    """A lower limit of the p of a gap between two groups, which 100% against 0% would have."""
    outputs = [count * outputs_of_term for count in terms]
    variance = sum((n + 1) / (n + 2) ** 2 / n for n in outputs)
    df = sum(count - 1 or max(1, n - 1) for count, n in zip(terms, outputs, strict=True))
    df += df % 2  # Student's t then has a finite series
    sine_squared = 1 / (1 + df * variance)
    steps = ((1 - sine_squared) * (k - 1) / k for k in range(2, df, 2))
    return max(0.0, 1 - math.sqrt(sine_squared) * sum(accumulate(steps, mul, initial=1.0)))


def smallest_sign_flip_p(pairs: int) -> float:
    """The least p that so many paired differences can give."""
    return min(1.0, math.ldexp(2, -pairs))
