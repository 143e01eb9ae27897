"""The ratio of two groups' rates, in terms by templates."""

import math

import numpy as np
from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Effect, Weights
from biasflow.analysis.designs.crossed import ALL, Crossed, Tally
from biasflow.stats.controls import Terms
from biasflow.stats.estimate import LARGEST_LOG
from biasflow.stats.gaps import Side


class CrossedRatio(Crossed):
    """A rate's logarithm is linearised cell by cell, so a ratio has the interval of a gap."""

    widest = LARGEST_LOG

    @override
    def side(self, model: str, cells: Tally, terms: Terms | slice, templates: slice) -> Side:
        rates = super().side(model, cells, terms, templates)
        if not rates.outputs:
            return rates
        mean = float(np.nanmean(rates.rates))
        rate = (mean * rates.outputs + 0.5) / (rates.outputs + 1)
        logs = math.log(rate) + (rates.rates - mean) / rate
        return Side(logs, rates.floor / rate**2, rates.outputs, 0, 0, rates.unseeded / rate**2)

    @override
    def effect(self, contrast: Contrast, models: Weights, templates: slice = ALL) -> Effect:
        gap = self.gap(contrast, models, templates)
        return Effect(gap.test(), gap)
