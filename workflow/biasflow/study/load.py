"""From files and `--config` overrides to a checked study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.core.settings import resolve_path, validate
from biasflow.experiments.registry import EXPERIMENTS
from biasflow.results.folder import Results
from biasflow.results.study import BaseStudy
from biasflow.study.document import read_layers
from biasflow.study.schema import Study


def load_study(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> BaseStudy:
    """Read a study. Later files and the overrides go over the first, whose folder anchors paths.

    With no file, as in a Snakemake module, the overrides are the whole study.
    """
    data = read_layers(files, overrides or {})
    for key in EXPERIMENTS:
        if key in data and data[key] is None:
            data[key] = {}
    if not data.get("data_dir") and (folder := os.environ.get("BIASFLOW_DATA_DIR")):
        data["data_dir"] = resolve_path(Path(), folder)
    if not files:
        return validate(Study, data, "the study", Path.cwd())
    return validate(Study, data, files[0], files[0].absolute().parent)


def open_results(folder: Path) -> Results:
    """Open a results folder, with the study that is stored in it."""
    return Results(folder, Study)


def anchor_data_dir(started_in: str) -> None:
    """Make BIASFLOW_DATA_DIR absolute, since Snakemake and cluster jobs change the folder."""
    if folder := os.environ.get("BIASFLOW_DATA_DIR"):
        os.environ["BIASFLOW_DATA_DIR"] = str(resolve_path(Path(started_in), folder))
