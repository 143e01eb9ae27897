"""Tests of one rate against another, which speak of a probe's own wordings.

The conclusions come from the gaps. These stand beside them, for comparison with Chetnani (2023).
"""

from dataclasses import dataclass

import pandas as pd
from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Design, Effect, Weights
from biasflow.analysis.designs.crossed import Crossed
from biasflow.stats import tests
from biasflow.stats.gaps import CROSSED, between_groups, between_models
from biasflow.stats.tests import Counts


def counts(rows: pd.DataFrame, measure: str, unit: str) -> Counts:
    """The events and trials of each term, or of each batch."""
    sums = rows.groupby(unit, sort=False)[measure].agg(["sum", "count"]).astype(int)
    return Counts(sums["sum"].to_numpy(), sums["count"].to_numpy())


def _sides(contrast: Contrast, models: Weights) -> list[tuple[str, str]]:
    """Two groups of one model, or one group of two models."""
    return [(model, group) for model in models for group in contrast.weights]


class MannWhitney(Design):
    """The thesis's test. A batch is a tenth of every term's samples."""

    has_slopes = False

    def ranked(self, contrast: Contrast, models: Weights) -> list[Counts]:
        """For each side, what is ranked: the terms of a group that has several, or else batches."""
        found = []
        for model, group in _sides(contrast, models):
            rows = self.rows(model, {"group": group})
            by_term = len(models) == 1 and rows["term"].nunique() > 1
            found.append(counts(rows, contrast.measure, "term" if by_term else "batch"))
        return found

    @override
    def effect(self, contrast: Contrast, models: Weights) -> Effect:
        # Rates rank as counts do, and stay fair when some outputs are missing.
        a, b = (side.present().rates() for side in self.ranked(contrast, models))
        return Effect(tests.mann_whitney(a, b))


@dataclass(eq=False)
class OverTerms(Design):
    """The same comparisons by the tests of a gap, with all templates taken as one."""

    has_slopes = False
    clusters = Crossed.clusters

    crossed: Crossed

    def by_term(self, model: str, measure: str, group: str) -> Counts:
        """Each term's events and trials. Copies of one output count once."""
        events, trials = self.crossed.cells(model, measure, group).events()
        return Counts(events.sum(1), trials.sum(1))

    @override
    def effect(self, contrast: Contrast, models: Weights) -> Effect:
        a, b = (self.by_term(m, contrast.measure, group) for m, group in _sides(contrast, models))
        test = between_models if len(models) > 1 and len(a.events) > 1 else between_groups
        outcome = test(*(Counts(events[:, None], trials[:, None]) for events, trials in (a, b)))
        return Effect(outcome._replace(test="term_t") if outcome.test == CROSSED else outcome)
