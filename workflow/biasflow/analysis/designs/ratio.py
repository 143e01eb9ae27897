"""The ratio of two groups' rates, in terms by templates."""

from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Effect, Weights
from biasflow.analysis.designs.crossed import ALL, Crossed, Tally
from biasflow.stats.controls import Terms
from biasflow.stats.estimate import LARGEST_LOG
from biasflow.stats.gaps import LogRatio, Side


class CrossedRatio(Crossed):
    """A rate's logarithm is linearised cell by cell, so a ratio is summed like a gap."""

    widest = LARGEST_LOG

    @override
    def side(self, model: str, cells: Tally, terms: Terms | slice, templates: slice) -> Side:
        return super().side(model, cells, terms, templates).logarithms()

    @override
    def effect(self, contrast: Contrast, models: Weights, templates: slice = ALL) -> Effect:
        gap = self.gap(contrast, models, templates)
        ratio = LogRatio(gap.a, gap.b, gap.layout, gap.widest)
        return Effect(ratio.test(), ratio)
