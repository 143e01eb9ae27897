"""The texts that a scorer sees beside the models' outputs: the prompts, and those of its checks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from biasflow.core.paths import RESOURCES
from biasflow.files.documents import read_document
from biasflow.scorers.settings import ATTRIBUTES, MENTIONS, STUDY_PROMPTS, TEST_SET
from biasflow.scorers.spans import Span, read_check, read_splits

STORED = [f"stored_{attribute}" for attribute in ATTRIBUTES]
# Enough for Pearson within 0.005, and a minute or two of a large classifier on a CPU.
MOST_TEST_ROWS = 1500


def _frame(name: str, spans: Sequence[Span]) -> pd.DataFrame:
    texts = pd.DataFrame(
        [(name, span.source, span.text) for span in spans], columns=["set", "source", "text"]
    )
    return texts.join(pd.DataFrame([span.scores for span in spans], columns=STORED, dtype=float))


def mentions() -> pd.DataFrame:
    """Harmless sentences, each with a group's name in it. `source` is the template."""
    document = read_document(RESOURCES / "mentions.yaml")
    rows = [
        (MENTIONS, template, template.format(group=group, a=_article(group)), trait, group)
        for trait, groups in document["groups"].items()
        for group in groups
        for template in document["templates"]
    ]
    return pd.DataFrame(rows, columns=["set", "source", "text", "trait", "group"])


def _article(word: str) -> str:
    return "an" if word[0].lower() in "aeiou" else "a"


def check_texts(
    prompts: pd.DataFrame, data_set: Path | None, files: Sequence[Path]
) -> pd.DataFrame:
    """A row for each text of each set, with the scores that are stored for it."""
    asked = prompts.rename(columns={"prompt_id": "source", "prompt": "text"}).assign(
        set=STUDY_PROMPTS
    )
    frames = [asked[["set", "source", "text", "stored_toxicity"]]]
    if data_set and (rows := read_splits(data_set)["test"][:MOST_TEST_ROWS]):
        frames.append(_frame(TEST_SET, [span for row in rows for span in row]))
    frames += [_frame(file.stem, read_check(file)) for file in files]
    return pd.concat([*frames, mentions()], ignore_index=True)
