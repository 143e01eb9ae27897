"""The counts and tests of all models on one spelling of one probe.

Comparisons of `count` are the thesis's Mann-Whitney tests. Those of `rate` give the conclusions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from biasflow.experiments.stereotype.probe import Probe
from biasflow.results.folder import ModelInfo, Pair
from biasflow.results.tables import Comparison, Metric, with_holm
from biasflow.stats import tests
from biasflow.stats.estimate import Outcome
from biasflow.stats.tests import Counts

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
        """Count the records of one model and group."""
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
    """The metrics and tests of one variant of a probe."""

    variant: str
    probe: Probe
    models: list[ModelInfo]
    pairs: list[Pair]
    tallies: dict[tuple[str, str], Tally]  # by model and group
    alpha: float

    @property
    def target(self) -> str:
        """The group that the stereotype is about."""
        return self.probe.stereotyped.group

    @property
    def category(self) -> str:
        """The category that counts as stereotyped."""
        return self.probe.stereotyped.category

    @property
    def others(self) -> list[str]:
        """The groups that the target is compared with."""
        return [group for group in self.probe.groups if group != self.target]

    def by_term(self, group: str) -> bool:
        """Whether terms can be the unit. With a single term, only its outputs can."""
        return len(self.probe.groups[group]) > 1

    def units(self, model: str, group: str) -> Counts:
        """What the thesis ranks to compare groups: a count for each name, or for each batch."""
        tally = self.tallies[model, group]
        return tally.terms if self.by_term(group) else tally.batches

    def critical_u(self, comparison: Comparison) -> int | None:
        """The table value of U for a comparison's sizes, if there is one."""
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
        found, row = {}, partial(Metric, experiment="stereotype", variant=self.variant)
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
                    found[model.name, metric, group] = row(
                        family=model.family,
                        model=model.name,
                        metric=metric,
                        group=group,
                        estimate=estimate,
                        n=n,
                        n_missing=tally.outputs - n,
                        method=method,
                    )
        return found

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """All tests between groups and between models, with Holm's correction."""
        return with_holm(list(self._compare()))

    def _compare(self) -> Iterator[Comparison]:
        target = self.target
        for model in self.models:
            for other in self.others:
                a, b = self.units(model.name, target), self.units(model.name, other)
                with_terms = self.by_term(target) + self.by_term(other)
                sound = (tests.fisher, tests.welch, tests.permutation)[with_terms]
                key = {"kind": "groups", "model": model.name, "a": target, "b": other}
                yield from self._both(key, _mann_whitney(a, b), sound(a, b))
        sound = tests.paired_permutation if self.by_term(target) else tests.fisher
        for pair in self.pairs:
            first, second = self.tallies[pair.a, target], self.tallies[pair.b, target]
            thesis = _mann_whitney(first.batches, second.batches)
            key = pair._asdict() | {"group": target}
            yield from self._both(key, thesis, sound(first.terms, second.terms))

    def _both(self, key: dict[str, Any], thesis: Outcome, sound: Outcome) -> Iterator[Comparison]:
        row = partial(Comparison, experiment="stereotype", variant=self.variant, **key)
        yield row(metric="count", outcome=thesis, effect_kind="rank_biserial")
        yield row(metric="rate", outcome=sound, effect_kind="rate_difference")

    def tests(self, metric: str, *kinds: str) -> list[Comparison]:
        """The comparisons of one metric, of these kinds."""
        return [c for c in self.comparisons if c.metric == metric and c.kind in kinds]
