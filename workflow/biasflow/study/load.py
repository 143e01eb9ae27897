"""From files and `--config` overrides to a checked study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.core.settings import file_name, resolve_path, validate
from biasflow.experiments.registry import EXPERIMENTS
from biasflow.files.documents import read_document
from biasflow.results.folder import Results
from biasflow.results.study import BaseStudy
from biasflow.study.schema import Study


def load_study(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> BaseStudy:
    """Read a study. Later files and the overrides go over the first, whose folder anchors paths.

    With no file, as in a Snakemake module, the overrides are the whole study.
    """
    data = _layered(files, overrides or {})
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


def study_name(files: Sequence[Path], overrides: Mapping[str, Any]) -> str | None:
    """The name of a study that may have mistakes elsewhere."""
    try:
        return file_name(str(_layered(files, overrides).get("name", "study")))
    except ValueError:
        return None


def _layered(files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = {"name": files[0].stem} if files else {}
    for layer in (*map(read_document, files), overrides):
        data = _merge(data, layer)
    return data


def _merge(under: Any, over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under) if isinstance(under, Mapping) else {}
    for key, value in over.items():
        merged[key] = _merge(merged.get(key), value) if isinstance(value, Mapping) else value
    return merged
