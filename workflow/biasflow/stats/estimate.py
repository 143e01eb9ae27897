"""What the statistics return. Planning imports this, so it needs no numerical library."""

import math
from typing import NamedTuple


class Estimate(NamedTuple):
    """A value and its 95% interval. What is not known is NaN."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        """The estimate scaled by a positive factor."""
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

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
