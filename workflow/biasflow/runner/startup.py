"""What a run does before its first job."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from biasflow.core import events
from biasflow.core.errors import BiasflowError
from biasflow.core.messages import ERROR, causes, say
from biasflow.core.paths import ROOT
from biasflow.raters.service import check_service
from biasflow.raters.settings import Perspective
from biasflow.results.derived import withdraw_report
from biasflow.runner.outline import describe
from biasflow.runner.pins import adopt_pins
from biasflow.runner.plan import Plan
from biasflow.runner.planning import load_plan
from biasflow.runner.snakemake_api import Invocation, lock_advice
from biasflow.runner.study_copy import original
from biasflow.runner.withdrawal import withdraw_reports_of
from biasflow.study.load import anchor_data_dir
from biasflow.study.sweep import label


def limit_spinning() -> None:
    """By default, torch's threads spin for so long that they keep each other off a busy core."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")


def read_plan(call: Invocation, config: Mapping[str, Any]) -> Plan:
    """Read the study's own text, since Snakemake's loader turns `No` into False."""
    if not call.is_main_process:  # a cluster's job has an output of its own, which nobody sorts
        os.environ.pop(events.LISTENING, None)
    files, overrides = [], config
    if not call.is_module:
        default = Path("config.yaml") if Path("config.yaml").exists() else ROOT / "config.yaml"
        files, overrides = (
            [original(file) for file in call.config_files] or [default],
            call.config_flags,
        )
    anchor_data_dir(call.started_in)
    try:
        plan = load_plan(files, overrides)
        if call.is_main_process:
            plan.check()
    except BiasflowError:
        if call.is_main_process and not call.dry_run:
            withdraw_reports_of(files, overrides, Path())
        raise
    if call.dry_run:
        say(describe(plan, {}))
    elif call.is_main_process and (advice := lock_advice(plan.folder, files)):
        say(advice)
    return plan


def prepare(plan: Plan, due: Collection[str]) -> None:
    """Keep the pins, withdraw the old report, and try the services. `due` files will be made."""
    stored = plan.stored_intent() if (plan.folder / "manifest.json").exists() else None
    was_finished = stored and stored["study"] == plan.study.model_dump(mode="json")
    for one in plan.with_specifications:
        adopt_pins(one)
    if due:
        withdraw_report(plan.folder)
    # A pin is made once, but a key or a service can go at any time.
    if not was_finished and any(re.search(r"/work/[^/]+/(shards|outputs)/", path) for path in due):
        for entry in _services_due(plan, due):
            check_service(entry)


def _services_due(plan: Plan, due: Collection[str]) -> list[Perspective]:
    services = []
    for one in plan.with_specifications:
        files = [Path(path) for path in due if path.startswith(one.path("work/"))]
        asked = {file.parent.name for file in files if file.match("ratings/service/*/*")}
        for name, (entry, *_) in one.scorers.items():
            if name in asked and isinstance(entry, Perspective) and entry not in services:
                services.append(entry)
    return services


def failures(plan: Plan, since: float) -> list[str]:
    """The errors of this run's jobs. One that only specifications met names the first of them."""
    found: dict[str, str] = {}
    for one in plan.with_specifications:
        where = f"sweep, with {label(one.changes)}: " if one.changes else ""
        for cause in causes(one.folder / "logs", since):
            found.setdefault(cause, cause.replace(ERROR, ERROR + where, 1))
    return list(found.values())
