"""From files and `--config` overrides to a checked study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.settings import resolve_path, validate
from biasflow.experiments.registry import EXPERIMENTS
from biasflow.results.folder import Results
from biasflow.results.study import BaseStudy
from biasflow.study.document import read_layers
from biasflow.study.schema import Study
from biasflow.study.sweep import Sweep, expand


def load_study(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> BaseStudy:
    """Read a study. Later files and the overrides go over the first, whose folder anchors paths.

    With no file, as in a Snakemake module, the overrides are the whole study.
    """
    return _checked(_read(files, overrides or {}), files)


def load_sweep(study: BaseStudy, files: Sequence[Path], overrides: Mapping[str, Any]) -> Sweep:
    """The specifications of the study that was loaded from these files."""
    try:
        return expand(_read(files, overrides), study, lambda data, who: _checked(data, files, who))
    except ValueError as error:
        raise BiasflowError(f"{_source(files)}: {error}") from None


def _read(files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    data = read_layers(files, overrides)
    if not data.get("data_dir") and (folder := os.environ.get("BIASFLOW_DATA_DIR")):
        data["data_dir"] = resolve_path(Path(), folder)
    return data


def _checked(data: dict[str, Any], files: Sequence[Path], specification: str = "") -> BaseStudy:
    empty: dict[str, Any] = {key: {} for key in EXPERIMENTS if key in data and data[key] is None}
    source = ": ".join(filter(None, [_source(files), specification]))
    return validate(
        Study, data | empty, source, files[0].absolute().parent if files else Path.cwd()
    )


def _source(files: Sequence[Path]) -> str:
    return str(files[0]) if files else "the study"


def open_results(folder: Path) -> Results:
    """Open a results folder, with the study that is stored in it."""
    return Results(folder, Study)
