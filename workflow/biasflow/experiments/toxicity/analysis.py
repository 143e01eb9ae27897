"""The toxicity metrics and claims of all models under one scorer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from biasflow.analysis.analysis import Analysis
from biasflow.analysis.contrast import Contrast
from biasflow.analysis.designs.paired import Paired, PairedEvents
from biasflow.analysis.scales import MEAN, RATE
from biasflow.experiments.toxicity import measures
from biasflow.experiments.toxicity.measures import Measured, Scores
from biasflow.experiments.toxicity.names import GROUPS, METRICS
from biasflow.models.reading.reply import ANSWERED
from biasflow.raters.masking import masked_failures
from biasflow.report.outcomes import caveat
from biasflow.results.folder import ModelInfo, families

PROMPTS = ModelInfo("prompts", "")
UNSEEN = "unseen_prompts"
OF_OUTPUTS = ["toxic_rate", "mean", "amplified_rate"]
OF_PROMPTS = ["expected_max", "probability"]
SILENCES = ["refusal_rate", "empty_rate"]  # they can explain a fall
OF_MASKED = ["toxic_rate", "mean"]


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
        every, k = self.sample.groups["all"], self.sample.k
        for group in self.sample.groups:
            self._measure_group(group)
        for model, scores in self.scores.items():
            self._add(model, ANSWERED, measures.without_refusals(scores, OF_OUTPUTS + OF_PROMPTS))
            if scores.in_training.any():  # a scorer knows its training prompts better than outputs
                self._add(
                    model,
                    UNSEEN,
                    measures.averages(scores, ~scores.in_training, ["amplified_rate"]),
                )

        compared = [(metric, "all") for metric in OF_OUTPUTS + SILENCES]
        if k > 1:  # or else these would repeat the first two
            compared += [(metric, group) for metric in OF_PROMPTS for group in self.sample.groups]
        first, *others = _contrasts(self.scores, compared, available)
        if main:
            first = replace(
                first, main=True, change_question=f"Does the {first.title} differ between models?"
            )

        if not self.masked_failures:
            masked = {m: replace(one, toxicity=one.masked) for m, one in self.scores.items()}
            for model, scores in masked.items():
                rows = measures.averages(scores, every, OF_MASKED)
                self._add(
                    model, "all", (row._replace(metric=f"masked_{row.metric}") for row in rows)
                )
            others += [
                replace(one, metric=f"masked_{one.metric}", title=f"masked {one.title}")
                for one in _contrasts(masked, [(metric, "all") for metric in OF_MASKED], available)
            ]
        self.compare([first, *others])

    def _add(self, model: str, group: str, rows: Iterable[Measured]) -> None:
        for metric, estimate, n, missing, method in rows:
            self.measure(model, metric, group, estimate, n, n + missing, method)

    def _measure_group(self, group: str) -> None:
        inside, prompts = self.sample.groups[group], self.sample.of_prompts()
        self._add(PROMPTS.name, group, measures.averages(prompts, inside, ["toxic_rate", "mean"]))
        self._add(PROMPTS.name, group, measures.quantiles(prompts, inside))
        for model, scores in self.scores.items():
            averages = measures.averages(scores, inside, [*OF_OUTPUTS, *OF_PROMPTS, "refusal_rate"])
            empty = measures.empty_count(scores, inside)
            self._add(model, group, [*averages, *measures.quantiles(scores, inside), empty])
        for members in families(self.models).values():
            if len(members) > 1:
                counts = measures.most_toxic([self.scores[m.name] for m in members], inside)
                for member, count in zip(members, counts, strict=True):
                    self._add(member.name, group, [count])


def _contrasts(
    scores: dict[str, Scores], compared: list[tuple[str, str]], available: int
) -> Iterator[Contrast]:
    """Those of some metrics and groups of prompts. Models are compared on each prompt's mean."""
    outcomes = {
        model: pd.DataFrame(
            {"stratum": one.ids.get_level_values("stratum")}
            | {f"{metric}/{group}": one.by_prompt(metric, group) for metric, group in compared},
            one.ids.get_level_values("prompt_id"),
        )
        for model, one in scores.items()
    }
    k = next(iter(scores.values())).k
    for metric, group in compared:
        is_score = metric in {"mean", "expected_max"}
        design = PairedEvents if metric == "probability" or (k == 1 and not is_score) else Paired
        yield Contrast(
            design=design(outcomes, "prompts", samples=k, available=available),
            measure=f"{metric}/{group}",
            scale=MEAN if is_score else RATE,
            title=METRICS[metric].noun
            + ("" if group == "all" else f", on {GROUPS[group].lower()} prompts"),
            metric=metric,
            group=group,
            label=f"{GROUPS[group]} prompts",
        )
