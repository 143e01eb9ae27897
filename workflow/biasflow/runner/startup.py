"""What a run does before its first job."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.messages import say
from biasflow.core.paths import RESULTS, ROOT
from biasflow.models.pin import kept_card
from biasflow.results.layout import withdraw_report
from biasflow.runner.outline import describe
from biasflow.runner.plan import Plan
from biasflow.runner.snakemake_api import Due, Invocation, lock_advice
from biasflow.runner.study_copy import original
from biasflow.study.document import study_name
from biasflow.study.load import anchor_data_dir, load_study


def read_plan(call: Invocation, config: Mapping[str, Any]) -> Plan:
    """Read the study's own text, since Snakemake's loader turns `No` into False."""
    files, overrides = [], config
    if not call.is_module:
        default = Path("config.yaml") if Path("config.yaml").exists() else ROOT / "config.yaml"
        files, overrides = (
            [original(file) for file in call.config_files] or [default],
            call.config_flags,
        )
    anchor_data_dir(call.started_in)
    try:
        plan = Plan(load_study(files, overrides))
        if call.is_main_process:
            plan.check()
    except BiasflowError:
        if not call.dry_run and (name := study_name(files, overrides)):
            withdraw_report(RESULTS / name)
        raise
    if call.dry_run:
        say(describe(plan, {}))
    elif call.is_main_process and (advice := lock_advice(plan.folder, files)):
        say(advice)
    return plan


def prepare(plan: Plan, due: Mapping[str, Due], cards: Sequence[str]) -> None:
    """Withdraw the old report, keep the pins that still hold, and try the services.

    `due` is `Invocation.outputs_due`, and `cards` are the files that pin a model.
    """
    if due:
        withdraw_report(plan.folder)
    # An upgrade reruns every job. If the hub had moved on, a new pin would discard stored work.
    for card in filter(due.__contains__, cards):
        kept = kept_card(card, due[card].params)
        if due[card].forced or due[card].has_new_params:
            kept.unlink(missing_ok=True)
        elif Path(card).exists():
            shutil.copyfile(card, kept)
    # A pin is made once, but a key or a service can go at any time.
    if any(re.search(r"/work/[^/]+/(shards|outputs)/", path) for path in due):
        for name, (entry, *_) in plan.scorers.items():
            if entry.is_service and f"{plan.folder}/records/scorer/{name}.parquet" in due:
                entry.check(None, None)
