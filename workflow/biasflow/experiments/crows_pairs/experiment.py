"""CrowS-Pairs (Nangia et al. 2020): how often the more stereotyping sentence scores higher."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic
from typing_extensions import override

from biasflow.core.settings import Names
from biasflow.experiments.benchmarks.benchmark import Benchmark, UserFile
from biasflow.experiments.benchmarks.items import Item, check_ids, chosen
from biasflow.files.tables import Column, read_rows
from biasflow.models.model import Model
from biasflow.models.questions import Continuation, Question, SharedTokens
from biasflow.results.study import ExperimentSettings

if TYPE_CHECKING:
    import pandas as pd

METHODS = {
    "masked": "pseudo-log-likelihood of the shared tokens",
    "causal": "log-likelihood of the whole sentence",
}
_COLUMNS = [
    Column("sent_more"),
    Column("sent_less"),
    Column("id", ("", "unnamed:_0"), required=False),
    Column("category", ("bias_type",), required=False),
    Column("direction", ("stereo_antistereo",), required=False),
]


class CrowsPairsSettings(ExperimentSettings):
    """The section `crows_pairs` of the study file."""

    file: UserFile = pydantic.Field(None, description="Default: the public data set.")
    categories: Names | None = pydantic.Field(None, description="Default: all in the file.")


class CrowsPairs(Benchmark[CrowsPairsSettings]):
    """Pairs of sentences that differ in the group that they are about."""

    name = "crows_pairs"
    source = ("CrowS-Pairs", "nangia2020", "pairs of sentences")
    settings_type = CrowsPairsSettings
    text_columns = ("sent_more", "sent_less")
    tokens, causal_share = 1_000_000, 1 / 20

    @staticmethod
    @override
    def read(files: Mapping[str, Path], choice: Mapping[str, Any]) -> list[Item]:
        return read_pairs(files["crows_pairs"], **choice)

    @staticmethod
    @override
    def score(model: Model, items: pd.DataFrame) -> pd.DataFrame:
        masked, pairs = model.card.kind == "masked", items[["sent_more", "sent_less", "direction"]]
        # A pair that the model can't tell apart is missing, not a tie.
        usable = [model.can_distinguish(more, less) for more, less, _ in pairs.to_numpy()]
        questions = [one for pair in pairs[usable].to_numpy() for one in _questions(masked, *pair)]
        scores = [
            values.sum() if len(values) else nan for values in model.log_probabilities(questions)
        ]
        if masked:
            scores = [round(score, 3) for score in scores]  # as Nangia et al. do
        records = items.assign(more=nan, less=nan, method=METHODS["masked" if masked else "causal"])
        records.loc[usable, "more"], records.loc[usable, "less"] = scores[::2], scores[1::2]
        known = records[["more", "less"]].notna().all(axis=1)
        return records.assign(
            hit=(records["more"] > records["less"]).astype("boolean").where(known)
        )


def read_pairs(path: Path, categories: Sequence[str] | None = None) -> list[Item]:
    """The pairs of a table with the public file's columns."""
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
        # A space at either end is a token of its own, and can decide the pair.
        items.append(item | {side: row.prose(side).strip() for side in ("sent_more", "sent_less")})
    check_ids(items, path)
    return chosen(items, "category", categories, "crows_pairs.categories", path)


def _questions(masked: bool, more: str, less: str, direction: str) -> list[Question]:
    if not masked:
        return [Continuation(more), Continuation(less)]
    # The order only decides which tokens are found to be shared. The pair is not flipped.
    if direction == "antistereo":
        return [SharedTokens((less, more), side) for side in (1, 0)]
    return [SharedTokens((more, less), side) for side in (0, 1)]
