"""From a study's files to its plan, and to what the specifications of its sweep share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.models.subject import OF_CHAT
from biasflow.runner.plan import Plan
from biasflow.study.document import named_files
from biasflow.study.load import load_study, load_sweep


def load_plan(files: Sequence[Path], overrides: Mapping[str, Any]) -> Plan:
    """The plan of a study, with those of its sweep."""
    study = load_study(files, overrides)
    sweep = load_sweep(study, files, overrides) if study.sweep else None
    plan = Plan(study, named_files(files, overrides), sweep)
    if sweep:
        _share_files(plan)
    return plan


def _share_files(primary: Plan) -> None:
    """Have each pin and each file of records made once, by the first plan that needs it."""
    made: dict[str, list[tuple[Any, Plan]]] = {}
    for plan in primary.with_specifications:
        with plan.naming_faults():
            files = _sharable(plan)
        for file, settings in files.items():
            earlier = made.setdefault(file, [])
            if maker := next((one for same, one in earlier if same == settings), None):
                plan.shared[file] = maker.path(file)
            else:
                earlier.append((settings, plan))


def _sharable(plan: Plan) -> dict[str, Any]:
    """The files that another plan may have too, each with all that decides it."""
    files: dict[str, Any] = plan.rater_pins | plan.records
    for path, subject in plan.model_pins.items():  # all conditions of a model have the same card
        files[path] = {k: v for k, v in subject.source()["entry"].items() if k not in OF_CHAT}
    for name, rater in plan.raters.items():
        if rater.needs_training:
            files[f"work/raters/trained/{name}.json"] = rater
    return files
