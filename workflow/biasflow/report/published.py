"""Published values, from resources/published/."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from biasflow.core.paths import RESOURCES
from biasflow.report.table import Cell, Field, Format, Table
from biasflow.results.folder import ModelInfo


def paper(name: str) -> dict[str, Any]:
    """The values that a paper published."""
    values: dict[str, Any] = yaml.safe_load((RESOURCES / "published" / f"{name}.yaml").read_bytes())
    return values


def counterparts(
    values: dict[str, Any], models: Sequence[ModelInfo]
) -> list[tuple[dict[str, Any], ModelInfo | None]]:
    """The paper's models beside ours, for each of its families that the study has a model of.

    A model is matched by the last part of its id, so a folder named like the checkpoint counts.
    """
    ours = {Path(model.id or model.name).name.casefold(): model for model in reversed(models)}
    rows = [(entry, ours.get(Path(entry["id"]).name.casefold())) for entry in values["models"]]
    matched = {entry["family"] for entry, model in rows if model}
    return [(entry, model) for entry, model in rows if entry["family"] in matched]


def beside(
    name: str, caption: str, rows: Mapping[str, Mapping[str, tuple[Cell, Cell]]], show: Format
) -> Table:
    """By model and measure, `rows` has the published value and ours."""
    measures = next(iter(rows.values()))
    fields = [Field(f"{one}, {side}", show) for one in measures for side in ("published", "ours")]
    cells = [[model, *chain(*pairs.values())] for model, pairs in rows.items()]
    return Table(name, caption, [Field("Model"), *fields], cells)
