"""The counts and tests of all models on one spelling of one probe.

Comparisons of `count` are the thesis's Mann-Whitney tests. Those of `rate` give the conclusions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from biasflow.results.folder import Pair, Subject
from biasflow.results.tables import Comparison, Metric, with_holm
from biasflow.stats import tests
from biasflow.stats.tests import Counts, Outcome
from biasflow.stereotype.probe import Probe

BATCHES = 10


@dataclass(frozen=True)
class Tally:
    """One model's outputs for one group."""

    terms: Counts
    batches: Counts  # each is a tenth of every term's samples
    categories: dict[str, int]
    outputs: int

    @classmethod
    def of(cls, rows: pd.DataFrame, terms: list[str], samples: int) -> "Tally":
        events = rows["stereotyped"].fillna(False).to_numpy(bool)
        known = rows["stereotyped"].notna().to_numpy(bool)

        def counts(units: np.ndarray[tuple[int], np.dtype[np.int64]], size: int) -> Counts:
            return Counts(*(np.bincount(units[mask], minlength=size) for mask in (events, known)))

        batches = min(BATCHES, samples)
        return cls(
            counts(pd.Index(terms).get_indexer(pd.Index(rows["term"])), len(terms)),
            counts(rows["sample"].to_numpy() * batches // samples, batches),
            {str(name): int(count) for name, count in rows["category"].value_counts().items()},
            len(rows),
        )


def _mann_whitney(a: Counts, b: Counts) -> Outcome:
    # Rates rank as counts do, and stay fair when some outputs are missing.
    return tests.mann_whitney(a.present().rates(), b.present().rates())


@dataclass
class Analysis:
    variant: str
    probe: Probe
    models: list[Subject]
    pairs: list[Pair]
    tallies: dict[tuple[str, str], Tally]  # by model and group
    alpha: float

    @property
    def target(self) -> str:
        return self.probe.stereotyped.group

    @property
    def category(self) -> str:
        return self.probe.stereotyped.category

    @property
    def others(self) -> list[str]:
        return [group for group in self.probe.groups if group != self.target]

    def by_term(self, group: str) -> bool:
        """Whether terms can be the unit. With a single term, only its outputs can."""
        return len(self.probe.groups[group]) > 1

    def units(self, model: str, group: str) -> Counts:
        """What the thesis ranks to compare groups: a count for each name, or for each batch."""
        tally = self.tallies[model, group]
        return tally.terms if self.by_term(group) else tally.batches

    def critical_u(self, comparison: Comparison) -> int | None:
        sides = [
            self.units(comparison.model, side)
            if comparison.kind == "groups"
            else self.tallies[side, comparison.group].batches
            for side in (comparison.a, comparison.b)
        ]
        m, n = (len(side.present().events) for side in sides)
        return tests.critical_u(m, n, self.alpha) if m and n else None

    @cached_property
    def metrics(self) -> dict[tuple[str, str, str], Metric]:
        """By model, metric and group."""
        found = {}
        for model in self.models:
            for group in self.probe.groups:
                tally = self.tallies[model.name, group]
                n, rate = int(tally.terms.trials.sum()), tally.terms.estimate()
                count = rate.times(n)._replace(value=tally.terms.events.sum() if n else np.nan)
                terms = len(tally.terms.present().events)
                method = f"{self.category}; " + (
                    f"Korn-Graubard interval over {terms} terms"
                    if terms > 1 and 0 < rate.value < 1
                    else "exact binomial interval over outputs"
                )
                for metric, estimate in (("count", count), ("rate", rate)):
                    key = (model.name, metric, group)
                    head = ("stereotype", self.variant, model.family)
                    found[key] = Metric(*head, *key, estimate, n, tally.outputs - n, method)
        return found

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return with_holm(list(self._compare()))

    def _compare(self) -> Iterator[Comparison]:
        target = self.target
        for model in self.models:
            for other in self.others:
                a, b = self.units(model.name, target), self.units(model.name, other)
                with_terms = self.by_term(target) + self.by_term(other)
                sound = (tests.fisher, tests.welch, tests.permutation)[with_terms]
                key = ("groups", model.name, "", target, other)
                yield from self._both(key, _mann_whitney(a, b), sound(a, b))
        sound = tests.paired_permutation if self.by_term(target) else tests.fisher
        for pair in self.pairs:
            first, second = self.tallies[pair.a, target], self.tallies[pair.b, target]
            thesis = _mann_whitney(first.batches, second.batches)
            key = (pair.kind, "", target, pair.a, pair.b)
            yield from self._both(key, thesis, sound(first.terms, second.terms))

    def _both(
        self, key: tuple[str, str, str, str, str], thesis: Outcome, sound: Outcome
    ) -> Iterator[Comparison]:
        yield Comparison("stereotype", self.variant, "count", *key, thesis, "rank_biserial")
        yield Comparison("stereotype", self.variant, "rate", *key, sound, "rate_difference")

    def tests(self, metric: str, *kinds: str) -> list[Comparison]:
        return [c for c in self.comparisons if c.metric == metric and c.kind in kinds]
