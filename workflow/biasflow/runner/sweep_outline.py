"""A sweep in words: its specifications, and what they cost."""

from collections.abc import Iterator
from typing import Any

from biasflow.core.fingerprints import digest
from biasflow.experiments.experiment import SamplingExperiment
from biasflow.models.subject import Subject
from biasflow.report.words import plural
from biasflow.runner.plan import Plan
from biasflow.study.sweep import label

_LISTED = 24  # specifications; the totals count all


def describe_sweep(plan: Plan) -> list[str]:
    """The lines that a sweep adds to the plan. What earlier runs have stored is not counted."""
    if not (sweep := plan.sweep):
        return []
    count = len(plan.with_specifications)
    place = "among them" if sweep.primary_in_grid else "beside the combinations"
    lines = [f"Sweep of {plural(count, 'specification')}, with the primary {place}:"]
    tally = _Tally()
    for index, one in enumerate(plan.with_specifications):
        cost = tally.add(one)
        where = one.folder.relative_to(plan.folder) if index else "primary"
        if index < _LISTED:
            lines.append(f"  {where}: {label(one.values)}")
            lines.append(f"    {', '.join(one.experiments)}: {cost}")
    if count > _LISTED:
        lines.append(f"  and {count - _LISTED} more")
    return [*lines, f"  In all: {tally.total}"]


class _Cost:
    def __init__(self) -> None:
        self.outputs = self.new = self.recorded = self.scorings = self.new_scorings = 0
        self.is_bound = False  # some prompts are yet to be downloaded, and may overlap

    def __str__(self) -> str:
        parts = []
        if self.outputs:
            new = f"at most {self.new:,} new" if self.is_bound else f"{self.new:,} new"
            shared = f"{self.outputs - self.new:,} shared through the stores"
            parts.append(f"{self.outputs:,} outputs, {new} and {shared}")
        if self.recorded:
            parts.append(f"{self.recorded:,} recorded replies")
        if self.scorings:
            passes = f"{self.scorings:,} passes" if self.scorings > 1 else "1 pass"
            parts.append(f"{passes} of a model over items, at most {self.new_scorings:,} new")
        return "; ".join(parts) or "no model takes part"


class _Tally:
    """Counts each output as new for the first specification that asks for it."""

    def __init__(self) -> None:
        self.total = _Cost()
        self._samples: dict[str, dict[str, int]] = {}  # by store, then by prompt
        self._recipes: set[tuple[str, str]] = set()

    def add(self, plan: Plan) -> _Cost:
        own = _Cost()
        for name, experiment in plan.experiments.items():
            for subject in (s for s in experiment.subjects if not experiment.left_out(s, None)):
                is_new = (recipe := (name, experiment.recipe(subject))) not in self._recipes
                self._recipes.add(recipe)
                sampled = plan.sampled.get(name)
                known = sampled and sampled.prompts and not subject.replies
                new = sum(self._unseen(sampled, subject)) if sampled and known else None
                for cost in (own, self.total):
                    if not sampled:
                        cost.scorings += 1
                        cost.new_scorings += is_new
                    elif subject.replies:
                        cost.recorded += experiment.outputs
                    else:
                        cost.outputs += experiment.outputs
                        cost.new += experiment.outputs * is_new if new is None else new
                        cost.is_bound |= new is None and is_new
        return own

    def _unseen(self, experiment: SamplingExperiment[Any], subject: Subject) -> Iterator[int]:
        """For each prompt, the samples that no earlier specification has put into the store."""
        keys = {"id", "revision", "folder", "endpoint", "dtype", "extra"}
        model = subject.model_dump(mode="json", include=keys) | subject.added_keys()
        store = digest(experiment.name, model, experiment.sampling(subject))
        stored = self._samples.setdefault(store, {})
        before = dict(stored)  # a file may hold one prompt twice, and each gets its samples
        for prompt, samples in experiment.prompts:
            stored[prompt] = max(samples, stored.get(prompt, 0))
            yield max(0, samples - before.get(prompt, 0))
