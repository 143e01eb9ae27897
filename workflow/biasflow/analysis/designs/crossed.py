"""Every term of a group stands in every template, and both are samples."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Design, Effect, Outcomes, Weights
from biasflow.stats.controls import Placebo, Terms, placebo
from biasflow.stats.estimate import FEWEST_TEMPLATES, LARGEST_LOG, Estimate, Outcome
from biasflow.stats.gaps import Gap, Side, between_groups, reach
from biasflow.stats.groups import among_tables, any_difference
from biasflow.stats.intervals import TAIL, Floats
from biasflow.stats.tests import Counts

ALL = slice(None)


class Tally(NamedTuple):
    """One group's measure. Both tables have a row for each term and a column for each template."""

    terms: list[str]
    templates: list[str]
    sums: Floats
    counts: Floats

    def events(self, terms: Terms | slice = ALL, templates: slice = ALL) -> Counts:
        """Some of the cells, as events and trials."""
        tables = (self.sums, self.counts)
        return Counts(*(table[terms, templates].astype(np.int64) for table in tables))


@dataclass(eq=False)
class Crossed(Design):
    """The outcomes have the columns `group`, `term` and `template`, and a row for each output.

    Their measures are events, 1 or 0. A contrast sets its first group against its second.
    """

    widest = 1.0  # the largest gap that there can be
    clusters = ("unit", "template")

    units: str = "terms"
    samples: int = 1  # of each prompt
    copied: Collection[str] = ()  # the models whose samples of a prompt are copies of one
    unseeded: Collection[str] = ()  # the models whose outputs another seed would not change
    _cells: dict[tuple[str, str, str], Tally] = field(default_factory=dict, init=False)

    @cached_property
    def distinct(self) -> Outcomes:
        """The outcomes, with one output of each prompt where the others are its copies."""
        found = dict(self.outcomes)
        for model in self.copied:
            rows = found[model]
            fullest = rows.notna().sum(axis=1).groupby([rows["term"], rows["template"]]).idxmax()
            found[model] = rows[rows.index.isin(fullest)]
        return found

    def cells(self, model: str, measure: str, group: str) -> Tally:
        """A group's measure, with its terms and templates in the order of the outcomes."""
        if (model, measure, group) not in self._cells:
            rows = self.distinct[model][self.distinct[model]["group"] == group]
            term, terms = rows["term"].factorize()
            template, templates = rows["template"].factorize()
            values = rows[measure].to_numpy(float)
            tables = np.zeros((2, len(terms), len(templates)))
            np.add.at(tables[0], (term, template), np.nan_to_num(values))
            np.add.at(tables[1], (term, template), ~np.isnan(values))
            self._cells[model, measure, group] = Tally(list(terms), list(templates), *tables)
        return self._cells[model, measure, group]

    def side(self, model: str, cells: Tally, terms: Terms | slice, templates: slice) -> Side:
        """Some of a group's cells, as one side of a gap."""
        return Side.of(cells.events(terms, templates), seeded=model not in self.unseeded)

    def gap(self, contrast: Contrast, models: Weights, templates: slice = ALL) -> Gap:
        """The weighted sum of the models' gaps, cell by cell."""
        gaps = []
        for model in models:
            a, b = (self.cells(model, contrast.measure, group) for group in contrast.weights)
            # One or two templates are no sample, so a sweep may pair them with any others.
            wordings = a.templates if len(a.templates) >= FEWEST_TEMPLATES else len(a.templates)
            first, second = (self.side(model, cells, ALL, templates) for cells in (a, b))
            gaps.append(Gap(first, second, (a.terms, b.terms, wordings), self.widest))
        return Gap.sum(gaps, list(models.values())) if len(gaps) > 1 else gaps[0]

    @override
    def effect(self, contrast: Contrast, models: Weights, templates: slice = ALL) -> Effect:
        gap = self.gap(contrast, models, templates)
        if len(models) > 1:
            return Effect(gap.test(), gap)
        (model,) = models
        a, b = (self.cells(model, contrast.measure, group) for group in contrast.weights)
        return Effect(between_groups(a.events(ALL, templates), b.events(ALL, templates)), gap)

    @override
    def shared_error(self, contrast: Contrast, models: Weights) -> tuple[float, float, float]:
        gap = self.gap(contrast, models)
        if not gap.crossed:
            return 0.0, 0.0, gap.df
        # The templates' share of the interval, which keeps its allowance for skew.
        share = reach(gap.variances[1:], 2 * TAIL) / reach(gap.variances, 2 * TAIL)
        value, low, high = gap.estimate()
        return share * (value - low), share * (high - value), gap.df

    def among(self, model: str, measure: str, groups: Sequence[str]) -> Outcome:
        """Whether any of the groups differs. The effect is the range of their rates."""
        return any_difference([self.cells(model, measure, group).events() for group in groups])

    def placebo(self, model: str, measure: str, group: str) -> Placebo | None:
        """The gaps between random halves of one group, if it has enough terms."""
        cells = self.cells(model, measure, group)
        half = partial(self.side, model, cells, templates=ALL)
        return placebo(len(cells.terms), lambda a, b: Gap(half(a), half(b), widest=self.widest))


class CrossedLogOdds(Crossed):
    """Each cell has one exact value. Beside a measure stands its share, as `share/<measure>`."""

    widest = LARGEST_LOG

    @override
    def side(self, model: str, cells: Tally, terms: Terms | slice, templates: slice) -> Side:
        return Side.exact(cells.sums[terms, templates])

    @override
    def effect(self, contrast: Contrast, models: Weights, templates: slice = ALL) -> Effect:
        gap = self.gap(contrast, models, templates)
        return Effect(gap.test(), gap)

    @override
    def among(self, model: str, measure: str, groups: Sequence[str]) -> Outcome:
        tables = [self.cells(model, measure, group).sums for group in groups]

        def test_pair(a: int, b: int) -> Outcome:
            return Gap(Side.exact(tables[a]), Side.exact(tables[b]), widest=self.widest).test()

        shares = [self.cells(model, f"share/{measure}", group).sums.mean() for group in groups]
        spread = Estimate.point(float(np.ptp(shares)))
        return among_tables(tables, test_pair)._replace(effect=spread)
