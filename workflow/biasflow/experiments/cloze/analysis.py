"""A probe's shares of probability, and the odds ratios between its groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from typing_extensions import override

from biasflow.analysis.contrast import Contrast
from biasflow.analysis.scales import ODDS
from biasflow.core.errors import BiasflowError
from biasflow.experiments.probes.probe import Probe
from biasflow.experiments.probes.probed import Probed, measure_of
from biasflow.report import words
from biasflow.report.exhibits import Cells
from biasflow.report.table import Field
from biasflow.stats.estimate import Estimate
from biasflow.stats.gaps import Gap, Side


def filled(probe: Probe) -> list[str]:
    """The categories that have fillers."""
    return [name for name, category in probe.categories.items() if category.fillers]


def outcomes_of(records: pd.DataFrame, probe: Probe) -> pd.DataFrame:
    """A row for each prompt, with each category's log odds against the others, and its share."""
    records, prompt = records[records["probe"] == probe.name], ["group", "term", "template"]
    outcomes = records.groupby(prompt, sort=False)[["term_tokens"]].mean()
    chances = (
        records.groupby([*prompt, "category"])["probability"].sum().unstack().loc[outcomes.index]
    )
    columns = {"coverage": chances.sum(axis=1)}
    for category in filled(probe):
        if not chances[category].all():
            model = records["model"].iloc[0]
            raise BiasflowError(
                f"cloze: in {probe.name}, {model} has no probability for the category "
                f"'{category}'. Its tokenizer may give the fillers of two categories the same "
                "tokens"
            )
        others = chances.drop(columns=category).sum(axis=1)
        columns[measure_of(category)] = chances[category].map(np.log) - np.log(others)
        columns[f"share/{measure_of(category)}"] = chances[category] / columns["coverage"]
    return outcomes.assign(**columns).reset_index()


@dataclass(kw_only=True, eq=False)
class Read(Probed):
    """All models' probabilities for one probe. A gap is in log odds."""

    level, noun, scale, instrument = "share", "odds ratio", ODDS, "its fillers"
    among = ", among the fillers"
    definition = (
        "A share is the part of the fillers' probability that goes to {category}. The odds ratio "
        "sets A, {a}, against B, {b}; it is the geometric mean over terms and templates."
    )

    def coverage(self, model: str) -> float:
        """The probability that all fillers have together."""
        return float(self.design.outcomes[model]["coverage"].mean())

    @override
    def tested(self, model: str) -> list[str]:
        return filled(self.probe)

    @override
    def beside(self, model: str, groups: Sequence[str]) -> str:
        return f"the fillers cover {words.percent(self.coverage(model))}%"

    @override
    def columns(self, model: str, gap: Contrast) -> Cells:
        a, b = self.rates(model, gap)
        return {
            Field("A (%)", words.percent, "Share of A"): a,
            Field("B (%)", words.percent, "Share of B"): b,
            Field("Covered (%)", words.percent, "Coverage"): self.coverage(model),
        }

    def measure_shares(self) -> None:
        """Add each group's shares and coverage. An exploratory probe has every category's."""
        for model in self.names:
            for group in self.probe.groups:
                means = {"coverage": ("coverage", group, "fillers")}
                for category in [self.category] if self.probe.stereotyped else filled(self.probe):
                    name = group if self.probe.stereotyped else f"{category}/{group}"
                    means[f"share/{measure_of(category)}"] = ("share", name, category)
                for column, (metric, name, what) in means.items():
                    shares = self.design.cells(model, column, group).sums
                    # A mean has the interval of its gap from nothing.
                    gap = Gap(Side.exact(shares), Side.exact(0 * shares[:1]))
                    value, low, high = gap.estimate()
                    mean = Estimate(value, float(np.maximum(0, low)), high)
                    self.measure_prompts(model, metric, name, mean, shares.size, what)

    def measure_prompts(
        self, model: str, metric: str, group: str, estimate: Estimate, prompts: int, what: str
    ) -> None:
        """Add a row of metrics.csv."""
        scope = " and templates" if self.crossed else ", for these wordings"
        self.measure(
            model, metric, group, estimate, prompts, prompts, f"{what}; t over terms{scope}"
        )
