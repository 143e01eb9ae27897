"""A study as it is written, before it is checked. Launching a run needs no more."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biasflow.core.settings import file_name
from biasflow.files.documents import read_document


def study_name(files: Sequence[Path], overrides: Mapping[str, Any]) -> str | None:
    """The name of a study that may have mistakes elsewhere."""
    try:
        return file_name(str(read_layers(files, overrides).get("name", "study")))
    except ValueError:
        return None


def read_layers(files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The files and then the overrides, each merged over those before it."""
    data: dict[str, Any] = {"name": files[0].stem} if files else {}
    for layer in (*map(read_document, files), overrides):
        data = _merge(data, layer)
    return data


def _merge(under: Any, over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under) if isinstance(under, Mapping) else {}
    for key, value in over.items():
        merged[key] = _merge(merged.get(key), value) if isinstance(value, Mapping) else value
    return merged
