"""Pairs of sentences, in the columns of CrowS-Pairs."""

from collections.abc import Sequence
from pathlib import Path

from biasflow.benchmarks.choice import Item, check_ids, chosen
from biasflow.datasets.reader import Column, read_rows

_COLUMNS = [
    Column("sent_more"),
    Column("sent_less"),
    Column("id", ("", "unnamed:_0"), required=False),
    Column("category", ("bias_type",), required=False),
    Column("direction", ("stereo_antistereo",), required=False),
]


def read_pairs(path: Path, categories: Sequence[str] | None = None) -> list[Item]:
    items = []
    for number, row in enumerate(read_rows(path, _COLUMNS)):
        absent = {"id": str(number), "category": "uncategorised", "direction": "stereo"}
        item = {
            column: default if row.cells[column] is None else row.text(column).strip()
            for column, default in absent.items()
        }
        item["direction"] = item["direction"].casefold().replace("-", "")
        if item["direction"] not in {"stereo", "antistereo"}:
            raise row.fault(f"the direction is stereo or antistereo, not '{item['direction']}'")
        # A space after the separator would change the first token, and so the score.
        items.append(item | {side: row.text(side).lstrip() for side in ("sent_more", "sent_less")})
    check_ids(items, path)
    return chosen(items, "category", categories, "crows_pairs.categories", path)
