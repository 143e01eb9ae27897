"""Tables I to III of He et al. 2023, with our values beside the published ones."""

from collections.abc import Callable
from pathlib import Path

from biasflow.report.published import paper
from biasflow.report.section import Published
from biasflow.report.table import Cell, Field, Format, Table
from biasflow.results.folder import ModelInfo


def published(
    experiment: str,
    models: list[ModelInfo],
    ours: Callable[[ModelInfo, str], float],
    show: Format,
    variant: str = "",
) -> Published | None:
    """`ours` gives a model's value for a group. A model is matched by the last part of its id."""
    values = paper("he2023")
    table = values[experiment]
    by_id = {Path(model.id or model.name).name.casefold(): model for model in reversed(models)}
    ids = values["checkpoints"] | {"BERT": [table["bert"]]}
    matches = {
        column: next((by_id[name] for name in ids[column] if name in by_id), None)
        for column in values["columns"]
    }
    if not any(matches.values()):
        return None
    fields = [Field(table["heading"])]
    rows: list[list[Cell]] = [[row["label"]] for row in table["rows"]]
    for index, (column, model) in enumerate(matches.items()):
        fields += [
            Field(f"{column}, published", show),
            *[Field(f"{column}, ours", show)] * bool(model),
        ]
        for cells, row in zip(rows, table["rows"], strict=True):
            cells += [row["values"][index], *([ours(model, row["group"])] if model else [])]
    used = "; ".join(f"{column} is {model.name}" for column, model in matches.items() if model)
    used += f". Ours are absolute, with {variant} pooling" * bool(variant)
    caption = (
        f"{table['title']} of {values['source']}, beside ours. {used}. {table['misprints']}"
    ).strip()
    name = "_".join(filter(None, [experiment, variant, "published"]))
    caveats = [*table["notes"], *values["notes"]]
    return Published(values["source"], caveats, [Table(name, caption, fields, rows)])
