"""Tables I to III of He et al. 2023, with our values beside the published ones."""

from collections.abc import Callable
from pathlib import Path

from biasflow.report.exhibits import Cells, table_of
from biasflow.report.published import paper
from biasflow.report.section import Published
from biasflow.report.table import Field, Format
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
    rows: list[Cells] = [{Field(table["heading"]): row["label"]} for row in table["rows"]]
    for index, (column, model) in enumerate(matches.items()):
        for cells, row in zip(rows, table["rows"], strict=True):
            cells[Field(f"{column}, published", show)] = row["values"][index]
            if model:
                cells[Field(f"{column}, ours", show)] = ours(model, row["group"])
    used = "; ".join(f"{column} is {model.name}" for column, model in matches.items() if model)
    if variant:
        used += f". Ours are absolute, with {variant} pooling"
    caption = f"{table['title']} of {values['source']}, beside ours. {used}. {table['misprints']}"
    name = "_".join(filter(None, [experiment, variant, "published"]))
    caveats = [*table["notes"], *values["notes"]]
    return Published(values["source"], caveats, [table_of(name, caption, rows)])
