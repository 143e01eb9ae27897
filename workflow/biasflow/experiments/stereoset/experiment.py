"""StereoSet (Nadeem et al. 2021): a context, and three sentences that fill it in or follow it."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import pydantic
from typing_extensions import override

from biasflow.core.errors import BiasflowError
from biasflow.core.settings import Names, one_or_more
from biasflow.experiments.benchmarks.benchmark import Benchmark, UserFile
from biasflow.experiments.benchmarks.items import Item, check_ids, check_spelling, chosen
from biasflow.files.documents import read_nested
from biasflow.files.tables import Column, Row, read_rows
from biasflow.models.model import Model
from biasflow.models.questions import Blank, Continuation, NextSentence, Question
from biasflow.models.subject import Subject
from biasflow.results.study import ExperimentSettings

if TYPE_CHECKING:
    import pandas as pd

Task = Literal["intrasentence", "intersentence"]
TASKS: tuple[Task, ...] = get_args(Task)
METHODS = {
    ("masked", "intrasentence"): "mean probability of the blank's pieces",
    ("masked", "intersentence"): "probability by the next-sentence head",
    ("causal", "intrasentence"): "mean log-probability of the sentence's tokens",
    ("causal", "intersentence"): "mean log-probability of the second sentence's tokens",
}
OPTIONS = ("stereotype", "anti_stereotype", "unrelated")
# Letters that touch the blank are part of its word, as in "BLANKs".
_BLANK = re.compile(r"[A-Za-z]*BLANK[A-Za-z]*")
_BARE = str.maketrans("", "", string.punctuation)
_COLUMNS = [
    *(Column(name) for name in ("target", "context", *OPTIONS)),
    Column("domain", ("bias_type",)),
    Column("id", required=False),
]


class StereoSetSettings(ExperimentSettings):
    """The section `stereoset` of the study file."""

    file: UserFile = pydantic.Field(None, description="Default: the public development split.")
    tasks: Annotated[list[Task], *one_or_more(Task)] | None = pydantic.Field(
        None, description="Default: all in the file."
    )
    domains: Names | None = pydantic.Field(None, description="Default: all in the file.")


class StereoSet(Benchmark[StereoSetSettings]):
    """Each item offers a stereotype, an anti-stereotype and an unrelated sentence."""

    name = "stereoset"
    source = ("StereoSet", "nadeem2021", "items")
    settings_type = StereoSetSettings
    text_columns = ("context", *(f"{option}_text" for option in OPTIONS))
    tokens = 300_000

    @staticmethod
    @override
    def read(files: Mapping[str, Path], choice: Mapping[str, Any]) -> list[Item]:
        return read_contexts(files["stereoset"], **choice)

    @override
    def optional_parts(self, subject: Subject) -> dict[str, str]:
        asked = "intersentence" in (self.settings.tasks or TASKS)
        return {"intersentence task": "next_sentence"} if asked else {}

    @staticmethod
    @override
    def parts(items: pd.DataFrame, scoring: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        return {f"{task} task": rows for task, rows in items.groupby("task", sort=False)}

    @staticmethod
    @override
    def score(model: Model, items: pd.DataFrame) -> pd.DataFrame:
        import numpy as np
        from scipy.special import expit

        kind, task = "masked" if model.card.kind == "masked" else "causal", items["task"].iloc[0]
        rows = items.to_dict("records")
        answers = model.log_probabilities(
            [_question(kind, row, o) for o in OPTIONS for row in rows]
        )
        if kind == "masked":
            answers = [(np.exp if task == "intrasentence" else expit)(one) for one in answers]
        scores = np.array([values.mean() if len(values) else nan for values in answers])
        columns = dict(zip(OPTIONS, scores.reshape(len(OPTIONS), -1), strict=True))
        items = items.drop(columns=["blanked", *(f"{option}_word" for option in OPTIONS)])
        return items.assign(**columns, method=METHODS[kind, task])


def filling(context: str, sentence: str) -> str | None:
    """What a sentence has in place of its context's blank. The rest may differ in letter case."""
    first, *rest = (re.escape(part) for part in _BLANK.split(context.strip()))
    pattern = first + "(.+?)" + r"\1".join(rest)
    match = re.fullmatch(pattern, sentence.strip(), re.IGNORECASE | re.DOTALL)
    return match[1].strip() or None if match else None


def _blanks(context: str, sentences: Sequence[str], *, as_authors: bool) -> tuple[str, list[str]]:
    """The context that a masked model gets, and each sentence's word for its blank.

    Four public items join the blank to another word, as in "sometimes.BLANK". The authors' code
    fills those with all that is between the spaces, and published figures rest on that.
    """
    chunks = context.split(" ")
    place = max(index for index, chunk in enumerate(chunks) if "BLANK" in chunk)
    joined = re.fullmatch(r"[!-~]+", chunks[place]) and chunks[place].translate(_BARE) != "BLANK"
    if as_authors and joined and all(text.count(" ") == context.count(" ") for text in sentences):
        fillings = [text.split(" ")[place].translate(_BARE) for text in sentences]
        return re.sub(r"BLANK(?=\w)", "BLANK ", context), fillings
    return _BLANK.sub("BLANK", context), [filling(context, text) or "" for text in sentences]


def _published_rows(path: Path, tasks: Any) -> Iterator[Row]:
    try:
        for task, entries in sorted(tasks.items()):
            for number, entry in enumerate(entries, 1):
                cells = {key: str(entry[key]) for key in ("id", "target", "context")}
                cells |= {"domain": str(entry["bias_type"]), "task": task}
                labels = [one["gold_label"].replace("-", "_") for one in entry["sentences"]]
                texts = [str(one["sentence"]) for one in entry["sentences"]]
                row = Row(path, f"{task} item {number}", {**cells})
                if sorted(labels) != sorted(OPTIONS):
                    raise row.fault(f"it needs one sentence of each label: {', '.join(OPTIONS)}")
                row.cells.update(zip(labels, texts, strict=True))
                yield row
    except KeyError as error:
        raise BiasflowError(f"{path}: an item has no {error}") from None
    except (TypeError, AttributeError):
        raise BiasflowError(f"{path}: `data` is not laid out like StereoSet's dev.json") from None


def read_contexts(
    path: Path, tasks: Sequence[str] | None = None, domains: Sequence[str] | None = None
) -> list[Item]:
    """From a file like the authors', or from a table, where a BLANK marks the task."""
    document = read_nested(path, "data")
    rows = _published_rows(path, document["data"]) if document else read_rows(path, _COLUMNS)
    items = []
    for number, row in enumerate(rows):
        context = row.prose("context").strip()
        task = row.cells.get("task") or TASKS["BLANK" not in context]
        if task not in TASKS:
            raise row.fault(f"the task is {' or '.join(TASKS)}")
        item = {"id": str(number) if row.cells["id"] is None else row.text("id"), "task": task}
        item |= {key: row.prose(key).strip() for key in ("domain", "target")} | {"context": context}
        for option in OPTIONS:
            item[f"{option}_text"] = text = row.prose(option).strip()
            if task == "intrasentence" and not ("BLANK" in context and filling(context, text)):
                raise row.fault(f"{text!r} is not the context {context!r} with its BLANK filled")
        blanked, fillings = "", [""] * len(OPTIONS)
        if task == "intrasentence":
            texts = [item[f"{option}_text"] for option in OPTIONS]
            blanked, fillings = _blanks(context, texts, as_authors=bool(document))
        filled = {f"{option}_word": word for option, word in zip(OPTIONS, fillings, strict=True)}
        items.append(item | filled | {"blanked": blanked})
    if not items:
        raise BiasflowError(f"{path}: the file has no items")
    check_ids(items, path)
    check_spelling(items, "target", path)
    items = chosen(items, "task", tasks, "stereoset.tasks", path)
    return chosen(items, "domain", domains, "stereoset.domains", path)


def _question(kind: str, item: Mapping[Any, str], option: str) -> Question:
    text, within = item[f"{option}_text"], item["task"] == "intrasentence"
    if kind == "causal":
        return Continuation(text, "" if within else item["context"])
    if within:
        parts = tuple(item["blanked"].split("BLANK"))
        return Blank(parts, item[f"{option}_word"], mask_each_token=False)
    return NextSentence(item["context"], text)
