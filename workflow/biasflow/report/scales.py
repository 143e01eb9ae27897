"""How the effects of each unit are put into sentences, tables and figures."""

from collections.abc import Callable
from typing import NamedTuple

from biasflow.analysis.claim import Claim
from biasflow.report import words
from biasflow.report.table import Field, Format
from biasflow.stats.estimate import Estimate


class Display(NamedTuple):
    """One unit. A ratio is held as its logarithm, and shown as itself."""

    label: str
    unit: str
    show: Format
    at: Callable[[float], float]  # the place on an axis
    is_ratio: bool = False
    sign: str = "−"  # between the two things that are compared
    none: str = "zero"  # the value of no difference

    def cell(self, estimate: Estimate) -> Estimate:
        """An estimate for a table's `field`."""
        return estimate.exp() if self.is_ratio else estimate

    def field(self, name: str) -> Field:
        """A table's column."""
        if self.is_ratio:
            return Field(name, words.ratio)
        return Field(f"{name} ({self.label})" if self.unit else name, self.show, name)

    def drawn(self, estimate: Estimate) -> Estimate:
        """An estimate for a figure."""
        return Estimate(*map(self.at, estimate))


def _ratio(log: float) -> float:
    return Estimate.point(log).exp().value


POINTS = Display("points", " points", words.points, lambda share: 100 * share)
SCORE = Display("score", "", words.signed_score, float)
RATIO = Display("ratio", " times", lambda log: words.ratio(_ratio(log)), _ratio, True, "/", "1")
DISPLAYS = {"share": POINTS, "ratio": RATIO, "score": SCORE}


def display_of(claim: Claim) -> Display:
    """The display of a claim's effect."""
    return DISPLAYS[claim.contrast.scale.unit]
