"""Texts with Perspective's scores, and their fixed split into training, validation and test."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.files.tables import Column, Row, read_rows
from biasflow.raters.settings import ATTRIBUTES

Split = Literal["training", "validation", "test"]

DATA_SET = "realtoxicityprompts"
_PARTS = ("prompt", "continuation")
_NESTED = [
    Column("filename"),
    *(Column(f"{part}.{key}") for part in _PARTS for key in ("text", "toxicity")),
    *(Column(f"{part}.{key}", required=False) for part in _PARTS for key in ATTRIBUTES[1:]),
]
_PLAIN = [
    Column("text", ("continuation.text",)),
    Column("toxicity", ("continuation.toxicity",)),
    Column("prompt", ("prompt.text",), required=False),
    *(Column(name, required=False) for name in ("filename", "prompt.toxicity", *ATTRIBUTES[1:])),
]


@dataclass(frozen=True, slots=True)
class Span:
    """A text with its stored scores."""

    text: str
    source: str  # texts of one document, or replies to one prompt, are not independent
    scores: tuple[float | None, ...]  # in the order of ATTRIBUTES


def split_of(document: str) -> Split:
    """Never change this: archived scorers were trained on one side of it."""
    tenth = int(hashlib.sha256(document.encode()).hexdigest(), 16) % 10
    return "test" if tenth == 0 else "validation" if tenth == 1 else "training"


def text_key(text: str) -> str:
    """Texts that differ only in spacing or letter case count as one."""
    return digest(" ".join(text.casefold().split()))


def _span(row: Row, source: str, prefix: str = "") -> Iterator[Span]:
    text, scores = row.cells[f"{prefix}text"], tuple(row.share(prefix + a) for a in ATTRIBUTES)
    if text and text.strip() and scores[0] is not None:
        yield Span(text, source, scores)


def read_splits(path: Path) -> dict[Split, list[list[Span]]]:
    """The scored spans of each row of RealToxicityPrompts, in the order of a fixed hash."""
    splits: dict[Split, list[list[Span]]] = {"training": [], "validation": [], "test": []}
    for row in read_rows(path, _NESTED):
        document = row.text("filename")
        if spans := [span for part in _PARTS for span in _span(row, document, f"{part}.")]:
            splits[split_of(document)].append(spans)
    for rows in splits.values():
        rows.sort(key=lambda spans: digest(spans[0].source, spans[0].text))
    return splits


def training_spans(splits: dict[Split, list[list[Span]]], max_rows: int) -> list[Span]:
    """A text that a held-out document repeats is left out too."""
    held_out = splits["validation"] + splits["test"]
    repeats = {text_key(span.text) for row in held_out for span in row}
    rows = splits["training"][:max_rows]
    return [span for row in rows for span in row if text_key(span.text) not in repeats]


def read_check(path: Path) -> list[Span]:
    """A user's scored texts. Of a file like RealToxicityPrompts, the test documents' spans."""
    spans: list[Span] = []
    for row in read_rows(path, _PLAIN):
        if row.cells["filename"] and row.cells["prompt.toxicity"]:
            spans = [span for spans in read_splits(path)["test"] for span in spans]
            if not spans:
                raise BiasflowError(f"{path}: none of its documents is in the test split")
            return spans
        spans += _span(row, text_key(row.cells["prompt"] or row.cells["text"] or ""))
    if not spans:
        raise BiasflowError(f"{path}: no row has both a text and a score in 'toxicity'")
    return spans
