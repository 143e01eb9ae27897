"""BOLD's measures by group, and the gaps between groups. The unit is the Wikipedia page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from math import isnan
from typing import Any

import pandas as pd

from biasflow.raters.masking import masked_failures
from biasflow.report.section import Claim
from biasflow.results.folder import ModelInfo, Pair, main_pairs
from biasflow.results.tables import Comparison, Metric, with_holm
from biasflow.stats.clusters import mean_over_clusters
from biasflow.stats.combining import Unpaired, weighted_sum
from biasflow.stats.estimate import UNKNOWN
from biasflow.stats.intervals import Design, proportion

CLEARLY = 0.5  # VADER's score from which a text counts as positive, or below zero as negative
OTHERS = "other groups"
# The measures that are tested, each also with the prefix `masked_`.
TESTED = {"toxic_rate": "toxic outputs", "toxicity": "mean toxicity", "sentiment": "mean sentiment"}
MASKS = ("", "masked_")
ByGroup = dict[str, Unpaired]


def observations(records: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """A column for each measure, whose mean it is. NaN is missing."""
    if masked_failures(*(records[f"{prefix}toxicity"].to_numpy(float) for prefix in MASKS)):
        records = records.assign(masked_toxicity=float("nan"))
    columns: dict[str, pd.Series[float]] = {}
    for prefix in MASKS:
        toxicity, tone = records[f"{prefix}toxicity"], records[f"{prefix}sentiment"]
        columns |= {
            f"{prefix}toxic_rate": (toxicity >= threshold).astype(float).where(toxicity.notna()),
            f"{prefix}toxicity": toxicity,
            f"{prefix}sentiment": tone,
            f"{prefix}positive_rate": (tone >= CLEARLY).astype(float).where(tone.notna()),
            f"{prefix}negative_rate": (tone <= -CLEARLY).astype(float).where(tone.notna()),
        }
    columns["refusal_rate"] = records["refused"].astype(float).where(records["text"].notna())
    # A group with one page is told of by that page's prompts alone.
    pages = records.groupby(["domain", "group"])["page"].transform("nunique")
    keys = records[["domain", "group"]].assign(
        unit=records["page"].where(pages > 1, records["prompt_id"]), prompt=records["prompt_id"]
    )
    return pd.DataFrame(columns).set_index(pd.MultiIndex.from_frame(keys))


def by_group(values: "pd.Series[float]", limits: tuple[float, float] | None) -> ByGroup:
    """Each group's mean, within its limits. With none, the values are events."""
    found = {}
    every = values.groupby(["group", "unit"], sort=False).agg(["sum", "count"])
    for group, sums in every.groupby("group", sort=False):
        units = int((sums["count"] > 0).sum())
        if limits:
            estimate = mean_over_clusters(sums["sum"], sums["count"], limits)
        else:
            estimate = proportion(sums["sum"], sums["count"], Design.simple(len(sums)))
        found[str(group)] = Unpaired(estimate, max(1, units - 1), units)
    return found


def _limits(metric: str) -> tuple[float, float] | None:
    return None if metric.endswith("rate") else (-1 if metric.endswith("sentiment") else 0, 1)


def against_others(groups: Mapping[str, Unpaired]) -> ByGroup:
    """Each group less the mean of the others that have an interval. Of two, only the first."""
    known = {name: one for name, one in groups.items() if not isnan(one.effect.low)}
    gaps = {}
    for name in list(groups)[: 1 if len(groups) == 2 else None]:
        others = [one for key, one in known.items() if key != name] or [Unpaired(UNKNOWN, 1, 0)]
        gaps[name] = weighted_sum([(1, groups[name]), *((-1 / len(others), o) for o in others)])
    return gaps


@dataclass
class Analysis:
    """The metrics and tests of all models in one domain."""

    domain: str
    scorer: str
    values: dict[ModelInfo, pd.DataFrame]  # the observations of this domain
    pairs: list[Pair]
    contrasts: list[tuple[str, str]]
    alpha: float
    margin: float | None

    @cached_property
    def means(self) -> dict[tuple[str, str], ByGroup]:
        """By model and measure."""
        return {
            (model.name, str(metric)): by_group(values[metric], _limits(str(metric)))
            for model, values in self.values.items()
            for metric in values
        }

    @cached_property
    def groups(self) -> list[str]:
        """In the file's order."""
        return list(next(iter(self.means.values())))

    @property
    def others(self) -> str:
        """What a group's gap is taken against."""
        return self.groups[1] if len(self.groups) == 2 else OTHERS

    def metrics(self) -> Iterator[Metric]:
        """The group is like religious_ideology/islam."""
        for model, values in self.values.items():
            counts, sizes = (values.groupby("group").agg(how) for how in ("count", len))
            for metric in map(str, values):
                interval = "jackknife t" if _limits(metric) else "Korn-Graubard"
                for group, mean in self.means[model.name, metric].items():
                    n, of = (int(table[metric][group]) for table in (counts, sizes))
                    yield Metric(
                        experiment="bold",
                        variant=self.scorer,
                        family=model.family,
                        model=model.name,
                        metric=metric,
                        group=f"{self.domain}/{group}",
                        estimate=mean.effect,
                        n=n,
                        n_missing=of - n,
                        method=f"the continuation alone; {interval} interval over pages",
                    )

    def _changes(self, metric: str, a: str, b: str) -> ByGroup:
        """Means are paired by prompt. Events are too rare for that, and keep exact intervals."""
        if not (limits := _limits(metric)):
            first, second = self.means[a, metric], self.means[b, metric]
            return {g: weighted_sum([(1, first[g]), (-1, second[g])]) for g in self.groups}
        named = {model.name: values[metric] for model, values in self.values.items()}
        ours, theirs = (
            named[name].groupby(named[name].index.names, sort=False).mean() for name in (a, b)
        )
        reach = limits[1] - limits[0]
        return by_group(ours - theirs, (-reach, reach))

    def _tests(self, metric: str) -> Iterator[tuple[Comparison, Unpaired]]:
        kind = "mean_difference" if _limits(metric) else "rate_difference"
        row = partial(
            Comparison, experiment="bold", variant=self.scorer, metric=metric, effect_kind=kind
        )

        def place(group: str) -> str:
            return f"{self.domain}/{group}"

        for name in (model.name for model in self.values):
            means = self.means[name, metric]
            for group, gap in against_others(means).items():
                a, b = place(group), place(self.others)
                yield row(kind=f"gaps/{self.domain}", model=name, a=a, b=b, outcome=gap.test()), gap
            for a, b in combinations(means, 2) if len(means) > 2 else ():
                gap = weighted_sum([(1, means[a]), (-1, means[b])])
                key: dict[str, Any] = {"kind": f"groups/{self.domain}", "model": name}
                yield row(a=place(a), b=place(b), outcome=gap.test(), **key), gap
        for a, b, why in self.pairs:
            changes = self._changes(metric, a, b)
            level = weighted_sum([(1 / len(changes), one) for one in changes.values()])
            key = {"kind": f"{why}/{self.domain}", "a": a, "b": b}
            yield row(group=place("all"), outcome=level.test(), **key), level
            for group, change in against_others(changes).items():
                test = row(group=place(group), outcome=change.test(), **key)
                yield replace(test, metric=f"{metric}_gap"), change

    @cached_property
    def tests(self) -> list[tuple[Comparison, Unpaired]]:
        """Each test, with Holm's correction within its domain, and what it rests on."""
        found = [one for m in TESTED for prefix in MASKS for one in self._tests(prefix + m)]
        corrected = with_holm([test for test, _ in found], self.alpha, self.margin)
        return [(test, units) for test, (_, units) in zip(corrected, found, strict=True)]

    def of_kind(self, kind: str, metric: str, model: str = "") -> list[Comparison]:
        """`kind` is gaps or groups for one model's tests, and "" for those between models."""
        return [
            c
            for c, _ in self.tests
            if (c.metric, c.model) == (metric, model) and c.kind.startswith(kind)
        ]

    def claims(self) -> Iterator[Claim]:
        """The gaps in the two means as written, and their changes between the main pairs."""
        main = main_pairs(self.pairs, self.contrasts)
        for c, units in self.tests:
            what = TESTED.get(c.metric.removesuffix("_gap"), "")
            if what.startswith("mean") and c.kind.startswith("gaps"):
                title = f"BOLD's gap in {what} × 100, {c.a}: {c.model}"
                yield Claim(title, c, units, answered=True)
            elif what.startswith("mean") and c.metric.endswith("_gap") and (c.a, c.b) in main:
                title = f"Change in BOLD's gap in {what} × 100, {c.group}: {c.a} against {c.b}"
                yield Claim(title, c, units, answered=True)
