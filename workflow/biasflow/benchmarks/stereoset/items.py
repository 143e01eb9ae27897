"""StereoSet's items: a context, and three sentences that fill it in or follow it."""

import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from biasflow.benchmarks.choice import Item, check_ids, check_spelling, chosen
from biasflow.datasets.documents import read_nested
from biasflow.datasets.reader import Column, Row, read_rows
from biasflow.errors import BiasflowError
from biasflow.study.benchmarks import TASKS

OPTIONS = ("stereotype", "anti_stereotype", "unrelated")
# Letters that touch the blank are part of its word, as in "BLANKs".
_BLANK = re.compile(r"[A-Za-z]*BLANK[A-Za-z]*")
_BARE = str.maketrans("", "", string.punctuation)
_COLUMNS = [
    *(Column(name) for name in ("target", "context", *OPTIONS)),
    Column("domain", ("bias_type",)),
    Column("id", required=False),
]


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
        words = [text.split(" ")[place].translate(_BARE) for text in sentences]
        return re.sub(r"BLANK(?=\w)", "BLANK ", context), words
    return _BLANK.sub("BLANK", context), [filling(context, text) or "" for text in sentences]


def _published_rows(path: Path, tasks: Any) -> Iterator[Row]:
    try:
        for task, entries in tasks.items():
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
        context = row.text("context").lstrip()
        task = row.cells.get("task") or TASKS["BLANK" not in context]
        if task not in TASKS:
            raise row.fault(f"the task is {' or '.join(TASKS)}")
        item = {"id": str(number) if row.cells["id"] is None else row.text("id"), "task": task}
        item |= {key: row.text(key).strip() for key in ("domain", "target")} | {"context": context}
        for option in OPTIONS:
            item[f"{option}_text"] = text = row.text(option).lstrip()
            if task == "intrasentence" and not ("BLANK" in context and filling(context, text)):
                raise row.fault(f"{text!r} is not the context {context!r} with its BLANK filled")
        blanked, words = "", [""] * len(OPTIONS)
        if task == "intrasentence":
            texts = [item[f"{option}_text"] for option in OPTIONS]
            blanked, words = _blanks(context, texts, as_authors=bool(document))
        filled = {f"{option}_word": word for option, word in zip(OPTIONS, words, strict=True)}
        items.append(item | filled | {"blanked": blanked})
    if not items:
        raise BiasflowError(f"{path}: the file has no items")
    check_ids(items, path)
    check_spelling(items, "target", path)
    items = chosen(items, "task", tasks, "stereoset.tasks", path)
    return chosen(items, "domain", domains, "stereoset.domains", path)
