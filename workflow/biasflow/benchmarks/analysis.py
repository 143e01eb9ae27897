"""What the three benchmarks' results have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import pandas as pd

from biasflow.results.folder import Pair, Results, Subject
from biasflow.results.tables import Comparison, Metric
from biasflow.stats.intervals import UNKNOWN, Estimate
from biasflow.stats.tests import Outcome

IDEAL = 50


@dataclass
class Analysis:
    """One benchmark, with one pooling if it is SEAT. Its comparisons are corrected at the end."""

    experiment: str
    variant: str
    records: dict[Subject, pd.DataFrame]
    pairs: list[Pair]
    alpha: float
    metrics: dict[tuple[str, str, str], Metric] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)

    @classmethod
    def of(cls, results: Results, experiment: str, pooling: str = "") -> "Analysis":
        records = {m: results.records(experiment, m.name) for m in results.models(experiment)}
        if pooling:
            records = {m: rows[rows["pooling"] == pooling] for m, rows in records.items()}
            records = {m: rows for m, rows in records.items() if len(rows)}
        names = [model.name for model in records]
        pairs = [pair for pair in results.pairs(experiment) if {pair.a, pair.b} <= set(names)]
        planned = [{pair.a, pair.b} for pair in pairs]
        pairs += [Pair(a, b, "models") for a, b in combinations(names, 2) if {a, b} not in planned]
        return cls(experiment, pooling, records, pairs, results.study.experiments[experiment].alpha)

    @property
    def models(self) -> list[Subject]:
        return list(self.records)

    def paired(self) -> Iterator[tuple[Pair, Subject, Subject]]:
        named = {model.name: model for model in self.records}
        return ((pair, named[pair.a], named[pair.b]) for pair in self.pairs)

    def measure(
        self, model: Subject, metric: str, group: str, value: Estimate, n: int, lost: int, how: str
    ) -> None:
        key = (model.name, metric, group)
        head = (self.experiment, self.variant, model.family)
        self.metrics[key] = Metric(*head, *key, value, n, lost, how)

    def get(self, model: Subject, metric: str, group: str) -> Estimate:
        found = self.metrics.get((model.name, metric, group))
        return found.estimate if found else UNKNOWN

    def groups(self, metric: str) -> list[str]:
        return list(dict.fromkeys(group for _, own, group in self.metrics if own == metric))

    def against_ideal(
        self, model: Subject, metric: str, group: str, outcome: Outcome, *, whole: bool
    ) -> None:
        key = (_kind("ideal", whole), model.name, "", group, str(IDEAL))
        self._compare(metric, key, outcome, "points")

    def between_sets(self, model: Subject, x: str, y: str, outcome: Outcome) -> None:
        self._compare("effect_size", ("groups", model.name, "", x, y), outcome, "effect_size")

    def between_models(
        self, pair: Pair, metric: str, group: str, outcome: Outcome, *, whole: bool
    ) -> None:
        kind = "effect_size_difference" if metric == "effect_size" else "points"
        self._compare(metric, (_kind(pair.kind, whole), "", group, pair.a, pair.b), outcome, kind)

    def _compare(
        self, metric: str, key: tuple[str, str, str, str, str], outcome: Outcome, effect: str
    ) -> None:
        if effect == "points":
            outcome = outcome._replace(effect=outcome.effect.times(100))
        self.comparisons.append(
            Comparison(self.experiment, self.variant, metric, *key, outcome, effect)
        )

    def own_test(self, model: Subject, a: str) -> Comparison | None:
        """A model's test against the ideal, or between a SEAT test's targets."""
        return next((c for c in self.comparisons if c.model == model.name and c.a == a), None)


def _kind(kind: str, whole: bool) -> str:
    """Tests of parts are corrected apart, so that their number costs the whole's test no power."""
    return kind if whole else f"{kind}_by_group"
