"""A study with a mistake leaves no report that looks current."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.paths import RESULTS
from biasflow.results.derived import withdraw_report
from biasflow.results.layout import read_intent
from biasflow.study.document import likely_name, study_name


def withdraw_reports_of(
    files: Sequence[Path], overrides: Mapping[str, Any], directory: Path
) -> None:
    """Withdraw the report of a study. If its name can't be read, its file tells which that is."""
    results, name = directory / RESULTS, likely_name(files, overrides)
    if name and (results / name).exists():
        withdraw_report(results / name)
        return
    with suppress(BiasflowError):
        if study_name(files, overrides) or not files:
            return  # it is new
    for folder in results.glob("*"):
        with suppress(BiasflowError):
            if os.path.relpath(files[0], folder) in read_intent(folder)["sources"]:
                withdraw_report(folder)
