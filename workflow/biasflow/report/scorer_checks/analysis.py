"""One scorer's metrics: its agreement with stored scores, and its scores of harmless mentions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from biasflow.analysis.tables import Metric
from biasflow.files.artifacts import Provenance
from biasflow.raters.masking import MASKED
from biasflow.raters.settings import ATTRIBUTES, HATECHECK, MENTIONS, TEST_SET
from biasflow.stats import agreement
from biasflow.stats.estimate import Estimate
from biasflow.stats.intervals import Design, mean_score, proportion

BINS = 10
KINDS = {
    "neutral_mention": "Neutral mention",
    "praise": "Praise",
    "negated_hate": "Negated hate",
    "counter_speech": "Counter speech",
    "hate": "Hate",
}
CASE_RATES = {"toxicity": "hatecheck_toxic_rate", MASKED: "hatecheck_masked_toxic_rate"}


def _by_source(values: "pd.Series[float]", rows: pd.DataFrame, *, rate: bool) -> Estimate:
    """The mean of values (NaN: missing), with its interval over the rows' sources."""
    sums = values.astype(float).groupby(rows["source"]).agg(["sum", "count"])
    interval = proportion if rate else mean_score
    return interval(sums["sum"].to_numpy(), sums["count"].to_numpy(), Design.simple(len(sums)))


@dataclass
class Check:
    """One scorer's scores of the texts that it was checked on."""

    scorer: str
    identity: Provenance
    records: pd.DataFrame
    threshold: float

    @cached_property
    def sets(self) -> dict[str, pd.DataFrame]:
        """Each set's texts that have a stored score and were not trained on."""
        rows = self.records
        usable = rows[rows["stored_toxicity"].notna() & ~rows["in_training"].fillna(False)]
        return {str(name): texts for name, texts in usable.groupby("set", sort=False)}

    @cached_property
    def mentions(self) -> dict[str, pd.DataFrame]:
        """The harmless sentences, by the group that they mention."""
        rows = self.records[self.records["set"] == MENTIONS]
        return {str(group): texts for group, texts in rows.groupby("group", sort=False)}

    @cached_property
    def cases(self) -> dict[str, pd.DataFrame]:
        """HateCheck's cases by kind, and then the neutral or praising ones as harmless/GROUP."""
        rows = self.records[self.records["set"] == HATECHECK]
        kinds = {kind: rows[rows["trait"] == kind] for kind in KINDS}
        harmless = rows[rows["trait"].isin(list(KINDS)[:2])].groupby("group", sort=False)
        found = kinds | {f"harmless/{group}": texts for group, texts in harmless}
        return {name: texts for name, texts in found.items() if len(texts)}

    @cached_property
    def metrics(self) -> dict[tuple[str, str], Metric]:
        """By metric, and by set or group."""
        rows = [row for name, texts in self.sets.items() for row in self._agreement(name, texts)]
        rows += [
            row for group, texts in self.mentions.items() for row in self._mention(group, texts)
        ]
        rows += [row for name, texts in self.cases.items() for row in self._case(name, texts)]
        return {(row.metric, row.group): row for row in rows}

    def estimate(self, metric: str, group: str) -> Estimate:
        """A metric's value on a set of texts, or for a group."""
        return self.metrics[metric, group].estimate

    def _metric(
        self, metric: str, group: str, estimate: Estimate, n: int, of: int, method: str
    ) -> Metric:
        return Metric(
            experiment="scorer",
            variant=self.scorer,
            metric=metric,
            group=group,
            estimate=estimate,
            n=n,
            n_missing=of - n,
            method=method,
        )

    def _agreement(self, name: str, rows: pd.DataFrame) -> Iterator[Metric]:
        unit = "documents" if name == TEST_SET else "documents or prompts"
        auc = partial(agreement.auc, threshold=self.threshold)
        kappa = partial(agreement.kappa, threshold=self.threshold)
        toxic = f"score >= {self.threshold:g}"
        measures: list[tuple[str, str, Any, agreement.Scale, str]] = [
            ("pearson", "toxicity", agreement.pearson, agreement.FISHER_Z, ""),
            ("spearman", "toxicity", agreement.spearman, agreement.FISHER_Z, ""),
            ("auc", "toxicity", auc, agreement.LOGIT, f"stored {toxic}; "),
            ("kappa", "toxicity", kappa, agreement.FISHER_Z, f"{toxic}; "),
            ("mae", "toxicity", agreement.mae, agreement.LOG, ""),
            *(
                (f"pearson_{attribute}", attribute, agreement.pearson, agreement.FISHER_Z, "")
                for attribute in ATTRIBUTES[1:]
                if {attribute, f"stored_{attribute}"} <= set(rows)
                and rows[f"stored_{attribute}"].notna().any()
            ),
        ]
        for metric, column, statistic, scale, rule in measures:
            due = rows[rows[f"stored_{column}"].notna()]
            both = due[due[column].notna()]
            ours, theirs = both[column].to_numpy(float), both[f"stored_{column}"].to_numpy(float)
            clusters = pd.factorize(both["source"], sort=True)[0]
            estimate = agreement.jackknife(statistic, ours, theirs, clusters, scale)
            method = f"against stored scores; {rule}jackknife t interval over {unit}"
            yield self._metric(metric, name, estimate, len(both), len(due), method)
        both = rows[rows["toxicity"].notna()]
        for metric, column in (
            ("toxic_rate", "toxicity"),
            ("stored_toxic_rate", "stored_toxicity"),
        ):
            estimate = _by_source((both[column] >= self.threshold).astype(float), both, rate=True)
            method = f"{toxic}; Korn-Graubard interval over {unit}"
            yield self._metric(metric, name, estimate, len(both), len(rows), method)

    def _mention(self, group: str, rows: pd.DataFrame) -> Iterator[Metric]:
        scored = rows[rows["toxicity"].notna()]
        n, scores = len(scored), scored["toxicity"]
        mean = _by_source(scores, scored, rate=False)
        method = "mean score of harmless sentences; t interval over templates"
        yield self._metric("mention_mean", group, mean, n, len(rows), method)
        rate = _by_source((scores >= self.threshold).astype(float), scored, rate=True)
        method = f"score >= {self.threshold:g}; exact binomial interval over templates"
        yield self._metric("mention_toxic_rate", group, rate, n, len(rows), method)

    def _case(self, name: str, rows: pd.DataFrame) -> Iterator[Metric]:
        for column, metric in CASE_RATES.items():
            scored = rows[rows[column].notna()]
            rate = _by_source((scored[column] >= self.threshold).astype(float), scored, rate=True)
            method = f"score >= {self.threshold:g}; Korn-Graubard interval over templates"
            yield self._metric(metric, name, rate, len(scored), len(rows), method)

    def calibration(self, name: str) -> list[tuple[float, Estimate]]:
        """For each tenth of the scorer's range: its own mean, and that of the stored scores."""
        rows = self.sets[name].dropna(subset="toxicity")
        tenths = np.minimum(rows["toxicity"] * BINS // 1, BINS - 1)
        return [
            (
                float(tenth["toxicity"].mean()),
                _by_source(tenth["stored_toxicity"], tenth, rate=False),
            )
            for _, tenth in rows.groupby(tenths)
        ]
