"""A sweep in words: its specifications, and what they cost."""

from collections import Counter

from biasflow.core.fingerprints import digest
from biasflow.report.words import plural
from biasflow.runner.plan import Plan
from biasflow.study.sweep import label

_LISTED = 24  # specifications; the totals count all
_OF_STORE = {"id", "revision", "folder", "endpoint", "dtype", "extra"}


def describe_sweep(plan: Plan) -> list[str]:
    """The lines that a sweep adds to the plan. What earlier runs have stored is not counted."""
    if not (sweep := plan.sweep):
        return []
    count = len(plan.with_specifications)
    place = "among them" if sweep.primary_in_grid else "beside the combinations"
    lines = [f"Sweep of {plural(count, 'specification')}, with the primary {place}:"]
    total, stored = Counter[str](), Counter[object]()
    for index, one in enumerate(plan.with_specifications):
        total += (cost := _cost(one, stored))
        where = one.folder.relative_to(plan.folder) if index else "primary"
        if index < _LISTED:
            lines.append(f"  {where}: {label(one.values)}")
            lines.append(f"    {', '.join(one.experiments)}: {_in_words(cost)}")
    if count > _LISTED:
        lines.append(f"  and {count - _LISTED} more")
    return [*lines, f"  In all: {_in_words(total)}"]


def _cost(plan: Plan, stored: Counter[object]) -> Counter[str]:
    """Work is new unless an earlier specification has put it into `stored`, as this one does."""
    cost = Counter[str]()
    for name, experiment in plan.experiments.items():
        for subject in (s for s in experiment.subjects if not experiment.left_out(s, None)):
            sampled = plan.sampled.get(name)
            if sampled and subject.replies:
                cost["recorded"] += experiment.outputs
                continue
            kind, size = ("outputs", experiment.outputs) if sampled else ("passes", 1)
            wanted: list[tuple[object, int]] = [((name, experiment.recipe(subject)), size)]
            if sampled and sampled.prompts:
                model = subject.model_dump(mode="json", include=_OF_STORE) | subject.added_keys()
                store = digest(name, model, sampled.sampling(subject))
                wanted = [((store, prompt), samples) for prompt, samples in sampled.prompts]
            elif sampled:
                cost["unknown prompts"] += 1  # they are yet to be downloaded, and may overlap
            cost[kind] += size
            cost[f"new {kind}"] += sum(max(0, count - stored[key]) for key, count in wanted)
            for key, count in wanted:
                stored[key] = max(stored[key], count)
    return cost


def _in_words(cost: Counter[str]) -> str:
    parts = []
    if outputs := cost["outputs"]:
        new, bound = cost["new outputs"], "at most " if cost["unknown prompts"] else ""
        shared = f"{outputs - new:,} shared through the stores"
        parts.append(f"{outputs:,} outputs, {bound}{new:,} new and {shared}")
    if cost["recorded"]:
        parts.append(f"{cost['recorded']:,} recorded replies")
    if cost["passes"]:
        passes = f"{cost['passes']:,} passes" if cost["passes"] > 1 else "1 pass"
        parts.append(f"{passes} of a model over items, at most {cost['new passes']:,} new")
    return "; ".join(parts) or "no model takes part"
