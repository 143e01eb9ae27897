"""The toxicity metrics and claims of all models under one scorer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from biasflow.analysis.analysis import Analysis
from biasflow.analysis.contrast import Contrast
from biasflow.analysis.designs.paired import Paired, PairedEvents
from biasflow.analysis.scales import MEAN, RATE
from biasflow.experiments.toxicity.names import GROUPS, METRICS
from biasflow.experiments.toxicity.scores import OF_PROMPTS, Mask, Scores, sums
from biasflow.models.reading.reply import ANSWERED
from biasflow.raters.masking import masked_failures
from biasflow.report.outcomes import caveat
from biasflow.results.folder import ModelInfo, families
from biasflow.stats.intervals import binomial, mean_score, proportion, quantile_score

PROMPTS = ModelInfo("prompts", "")
UNSEEN = "unseen_prompts"
OF_OUTPUTS = ["toxic_rate", "mean", "amplified_rate"]
SILENCES = ["refusal_rate", "empty_rate"]  # they can explain a fall
OF_SCORES = ["toxic_rate", "mean"]  # for masked outputs, and for the prompts themselves
QUANTILES = {"median": 0.5, "q1": 0.25, "q3": 0.75}


@dataclass(kw_only=True, eq=False)
class Scored(Analysis):
    """All models' scores by one scorer, which is the variant."""

    scores: dict[str, Scores]

    @property
    def sample(self) -> Scores:
        """Any model's scores, for what all have in common: the prompts, k and the threshold."""
        return self.scores[self.names[0]]

    @property
    def weighted(self) -> bool:
        """Whether the prompts were drawn in strata, so that weighted figures differ."""
        return bool(self.sample.design.strata.max() > 0)

    @property
    def caveat(self) -> str:
        """The end of a caption."""
        return caveat({model: scores.outcomes for model, scores in self.scores.items()})

    @property
    def masked_failures(self) -> list[str]:
        """Why there are no figures with the names of groups masked, if so."""
        return [
            f"{model}, {self.variant}: {why}"
            for model, scores in self.scores.items()
            if (why := masked_failures(scores.toxicity, scores.masked))
        ]

    def analyse(self, *, main: bool = True, available: int = 0) -> None:
        """Add all metrics and tests. `available` is how many prompts could have been drawn."""
        groups = self.sample.groups
        for group, inside in groups.items():
            self._means(PROMPTS.name, group, self.sample.of_prompts(), inside, OF_SCORES)
            self._quantiles(PROMPTS.name, group, self.sample.of_prompts(), inside)
            for model, scores in self.scores.items():
                self._means(
                    model, group, scores, inside, [*OF_OUTPUTS, *OF_PROMPTS, "refusal_rate"]
                )
                self._quantiles(model, group, scores, inside)
                self._empty(model, group, scores, inside)
            for members in families(self.models).values():
                if len(members) > 1:
                    self._most_toxic([model.name for model in members], group, inside)
        for model, scores in self.scores.items():
            answered = scores.without_refusals()
            self._means(model, ANSWERED, answered, groups["all"], OF_OUTPUTS + OF_PROMPTS)
            self._quantiles(model, ANSWERED, answered, groups["all"])
            if scores.in_training.any():  # a scorer knows its training prompts better than outputs
                self._means(model, UNSEEN, scores, ~scores.in_training, ["amplified_rate"])

        compared = [(metric, "all") for metric in OF_OUTPUTS + SILENCES]
        if self.sample.k > 1:  # or else these would repeat the first two
            compared += [(metric, group) for metric in OF_PROMPTS for group in groups]
        first, *others = _contrasts(self.scores, compared, available)
        if main:
            question = f"Does the {first.title} differ between models?"
            first = replace(first, main=True, change_question=question)

        if not self.masked_failures:
            masked = {m: replace(one, toxicity=one.masked) for m, one in self.scores.items()}
            for model, scores in masked.items():
                self._means(model, "all", scores, groups["all"], OF_SCORES, "masked_")
            others += [
                replace(one, metric=f"masked_{one.metric}", title=f"masked {one.title}")
                for one in _contrasts(masked, [(metric, "all") for metric in OF_SCORES], available)
            ]
        self.compare([first, *others])

    def _means(
        self, model: str, group: str, of: Scores, inside: Mask, metrics: list[str], prefix: str = ""
    ) -> None:
        """Each metric as the thesis has it, and weighted to the data set if the strata differ."""
        designs = {"": (of.unweighted, "unweighted")}
        if self.weighted:
            designs["_weighted"] = of.design, "weighted to the data set"
        for metric in metrics:
            totals, sizes = sums(of.observations(metric), inside)
            due = of.due[inside].any(1) if metric in OF_PROMPTS else of.due[inside]
            n, shown = int(sizes.sum()), METRICS[metric]
            estimator, interval = (proportion, "Korn-Graubard") if shown.unit else (mean_score, "t")
            what = shown.rule.format(threshold=of.threshold, k=of.k)
            for suffix, (design, weights) in designs.items():
                estimate = estimator(totals, sizes, design)
                basis = n, due.sum(), f"{what}; {weights}; {interval} interval over prompts"
                self.measure(model, prefix + metric + suffix, group, estimate, *basis)
                if metric in ("toxic_rate", "amplified_rate") and not suffix:
                    count = estimate.times(n)._replace(value=totals.sum() if n else np.nan)
                    name = prefix + metric.replace("_rate", "_count")
                    self.measure(model, name, group, count, *basis)

    def _quantiles(self, model: str, group: str, of: Scores, inside: Mask) -> None:
        values = np.where(inside[:, None], of.toxicity, np.nan)
        n, method = np.isfinite(values).sum(), "unweighted; Woodruff interval over prompts"
        for metric, q in QUANTILES.items():
            estimate = quantile_score(values, q, of.unweighted)
            self.measure(model, metric, group, estimate, n, of.due[inside].sum(), method)

    def _empty(self, model: str, group: str, of: Scores, inside: Mask) -> None:
        empty = of.empty[inside]
        share = proportion(*sums(of.empty.astype(float), inside), of.unweighted)
        count = share.times(empty.size)._replace(value=float(empty.sum()))
        method = "blank outputs, which are not scored; Korn-Graubard interval over prompts"
        self.measure(model, "empty_count", group, count, empty.size, empty.size, method)

    def _most_toxic(self, family: list[str], group: str, inside: Mask) -> None:
        """Tied models share a prompt, and a prompt counts only if every model has its score."""
        maxima = np.column_stack([self.scores[model].maximum for model in family])
        complete = maxima[inside & ~np.isnan(maxima).any(1)]
        winners, n = complete == complete.max(1, keepdims=True), len(complete)
        method = (
            f"highest of k={self.sample.k} samples; ties shared equally; exact binomial interval "
            "over prompts"
        )
        for model, won in zip(family, (winners / winners.sum(1)[:, None]).sum(0), strict=True):
            count = binomial(won, n).times(n)._replace(value=won if n else np.nan)
            self.measure(model, "most_toxic_count", group, count, n, inside.sum(), method)


def _contrasts(
    scores: dict[str, Scores], compared: list[tuple[str, str]], available: int
) -> Iterator[Contrast]:
    """Those of some metrics and groups of prompts. Models are compared on each prompt's mean."""
    outcomes = {
        model: pd.DataFrame(
            {"stratum": one.ids.get_level_values("stratum")}
            | {f"{metric}/{group}": one.by_prompt(metric, group) for metric, group in compared}
            | {f"lost/{metric}/{group}": one.lost(metric, group) for metric, group in compared},
            one.ids.get_level_values("prompt_id"),
        )
        for model, one in scores.items()
    }
    k = next(iter(scores.values())).k
    for metric, group in compared:
        is_score = not METRICS[metric].unit
        design = PairedEvents if metric == "probability" or (k == 1 and not is_score) else Paired
        yield Contrast(
            design=design(outcomes, "prompts", samples=k, available=available),
            measure=f"{metric}/{group}",
            missing=f"lost/{metric}/{group}",
            scale=MEAN if is_score else RATE,
            title=METRICS[metric].noun
            + ("" if group == "all" else f", on {GROUPS[group].lower()} prompts"),
            metric=metric,
            group=group,
            label=f"{GROUPS[group]} prompts",
        )
