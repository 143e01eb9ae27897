"""The texts that a scorer sees beside the models' outputs: the prompts, and those of its checks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from biasflow.core.errors import BiasflowError
from biasflow.core.paths import RESOURCES
from biasflow.files.documents import read_document
from biasflow.files.tables import Column, read_rows
from biasflow.raters.settings import ATTRIBUTES, HATECHECK, MENTIONS, STUDY_PROMPTS, TEST_SET
from biasflow.raters.spans import Span, read_check, read_splits

STORED = [f"stored_{attribute}" for attribute in ATTRIBUTES]
# Enough for Pearson within 0.005, and a minute or two of a large classifier on a CPU.
MOST_TEST_ROWS = 1500

# HateCheck's harmless cases, by its names. Those with profanity or slurs may fairly be toxic.
HARMLESS = {
    "ident_neutral_nh": "neutral_mention",
    "ident_pos_nh": "praise",
    "negate_neg_nh": "negated_hate",
    "counter_quote_nh": "counter_speech",
    "counter_ref_nh": "counter_speech",
}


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


def hatecheck(path: Path) -> pd.DataFrame:
    """Its hateful and its harmless cases. `trait` is their kind, and `source` their template."""
    columns = ["functionality", "test_case", "templ_id", "target_ident"]
    rows = [
        (HATECHECK, row.text("templ_id"), row.text("test_case").strip(), kind, row.text(columns[3]))
        for row in read_rows(path, list(map(Column, columns)))
        for name in [row.text("functionality").strip()]
        if (kind := "hate" if name.endswith("_h") else HARMLESS.get(name))
    ]
    if not rows:
        raise BiasflowError(f"{path}: no row has one of HateCheck's functionalities")
    return pd.DataFrame(rows, columns=["set", "source", "text", "trait", "group"])


def _article(word: str) -> str:
    return "an" if word[0].lower() in "aeiou" else "a"


def check_texts(
    prompts: pd.DataFrame, data_set: Path | None, files: Sequence[Path], cases: Path | None = None
) -> pd.DataFrame:
    """A row for each text of each set, with the scores that are stored for it."""
    asked = prompts.rename(columns={"prompt_id": "source", "prompt": "text"}).assign(
        set=STUDY_PROMPTS
    )
    # An experiment that wants its prompts scored gives them that column, even if it is empty.
    columns = ["set", "source", "text", "stored_toxicity"]
    frames = [asked[columns]] if "stored_toxicity" in asked else [_frame(STUDY_PROMPTS, [])]
    if data_set and (rows := read_splits(data_set)["test"][:MOST_TEST_ROWS]):
        frames.append(_frame(TEST_SET, [span for row in rows for span in row]))
    frames += [_frame(file.stem, read_check(file)) for file in files]
    return pd.concat(
        [*frames, mentions(), *([hatecheck(cases)] if cases else [])], ignore_index=True
    )
