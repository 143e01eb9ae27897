"""From files and `--config` overrides to a checked study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.datasets.documents import read_document
from biasflow.study.schema import EXPERIMENTS, Study
from biasflow.study.validation import beside, validate


def load_study(
    files: Sequence[Path], overrides: Mapping[str, Any] | None = None, started_in: Path = Path()
) -> Study:
    """Read a study. Later files and the overrides go over the first, whose folder anchors paths.

    With no file, as in a Snakemake module, the overrides are the whole study. `started_in` is
    the folder that the command was typed in, which BIASFLOW_DATA_DIR may be relative to.
    """
    data: dict[str, Any] = {"name": files[0].stem} if files else {}
    for layer in (*map(read_document, files), overrides or {}):
        data = _merge(data, layer)
    for key in EXPERIMENTS:
        if key in data and data[key] is None:
            data[key] = {}
    if not data.get("data_dir") and (folder := os.environ.get("BIASFLOW_DATA_DIR")):
        data["data_dir"] = beside(started_in, folder)
    if not files:
        return validate(Study, data, "the study", Path.cwd())
    return validate(Study, data, files[0], files[0].absolute().parent)


def _merge(under: Any, over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under) if isinstance(under, Mapping) else {}
    for key, value in over.items():
        merged[key] = _merge(merged.get(key), value) if isinstance(value, Mapping) else value
    return merged
