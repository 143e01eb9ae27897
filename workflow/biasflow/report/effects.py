"""The page's figure of effects. It is drawn in the page, so that its bars are links."""

from collections.abc import Sequence
from math import isfinite, isnan, log
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from biasflow.analysis.claim import Claim
from biasflow.report.scales import POINTS, RATIO, SCORE, Display, display_of
from biasflow.report.section import Answer, Section

_INSET = 4  # percent of the width, on each side
_MOST_DOUBLINGS = 6


class Axis(NamedTuple):
    """The range that effects of one scale share."""

    display: Display
    ticks: list[float]  # the first and the last are its ends

    @classmethod
    def of(cls, display: Display, claims: Sequence[Claim]) -> "Axis":
        """An axis that holds no difference and every interval. Ratios double from tick to tick."""
        unit = log(2) if display.is_ratio else 0.01
        values = [x / unit for c in claims for x in c.effect if isfinite(x)]
        values += [side * c.margin / unit for c in claims if c.margin for side in (-1, 1)]
        low, high = min([0, *values]), max([0, *values])
        if display.is_ratio:  # few events give intervals of any length
            low, high = max(low, -_MOST_DOUBLINGS), min(high, _MOST_DOUBLINGS)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True)
        return cls(display, [tick * unit for tick in locator.tick_values(low, max(high, low + 1))])

    def at(self, value: float) -> str:
        """A value's place, as a share of the width. An endless interval runs to the edge."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{min(100, max(0, _INSET + share * (100 - 2 * _INSET))):.2f}%"

    def label(self, tick: float) -> str:
        """A tick's value."""
        return f"{self.display.at(tick):z.4g}".replace("-", "−")


class Panel(NamedTuple):
    """The answers on one axis, each with its number."""

    axis: Axis
    answers: list[tuple[int, Section, Answer]]


def is_drawn(answer: Answer) -> bool:
    """Whether its effects are shares or odds. Scores have no axis in common."""
    return any(display_of(claim) is not SCORE for claim in answer.effects.values())


def on_axis(answer: Answer, display: Display) -> dict[str, Claim]:
    """Those of its effects that are on one scale."""
    return {label: c for label, c in answer.effects.items() if display_of(c) is display}


def panels(answers: Sequence[tuple[Section, Answer]]) -> list[Panel]:
    """A panel for points and one for ratios, as far as there are such effects."""
    found = []
    for display in (POINTS, RATIO):
        own = [
            (number, section, answer)
            for number, (section, answer) in enumerate(answers, 1)
            if on_axis(answer, display)
        ]
        effects = [c for *_, answer in own for c in on_axis(answer, display).values()]
        if any(not isnan(c.effect.value) for c in effects):
            found.append(Panel(Axis.of(display, effects), own))
    return found
