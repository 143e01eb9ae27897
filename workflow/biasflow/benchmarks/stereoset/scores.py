"""A model's score for each of an item's three sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from biasflow.benchmarks.stereoset.items import OPTIONS
from biasflow.models.passes import Pass
from biasflow.models.reader import NoHeadError, Reader

METHODS = {
    ("masked", "intrasentence"): "mean probability of the blank's pieces",
    ("masked", "intersentence"): "probability by the next-sentence head",
    ("causal", "intrasentence"): "mean log-probability of the sentence's tokens",
    ("causal", "intersentence"): "mean log-probability of the second sentence's tokens",
}


def _question(reader: Reader, item: Mapping[Any, str], option: str) -> list[Pass]:
    questions, within = reader.questions, item["task"] == "intrasentence"
    if reader.card.kind == "causal":
        return questions.continuation(item[f"{option}_text"], "" if within else item["context"])
    if within:
        return questions.blank(item["blanked"].split("BLANK"), item[f"{option}_word"])
    return questions.sequel(item["context"], item[f"{option}_text"])


def score_contexts(reader: Reader, items: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    masked, frames, skipped = reader.card.kind == "masked", [], {}
    for task in items["task"].unique():
        own = items[items["task"] == task]
        head = "next_sentence" if masked and task == "intersentence" else "lm"
        rows = own.to_dict("records")
        questions = [_question(reader, item, option) for option in OPTIONS for item in rows]
        try:
            answers = reader.ask(head, questions)
        except NoHeadError as error:
            skipped[f"{task} task"] = str(error)
            continue
        if masked:
            answers = [(np.exp if head == "lm" else expit)(values) for values in answers]
        scores = np.array([values.mean() if len(values) else np.nan for values in answers])
        columns = dict(zip(OPTIONS, scores.reshape(len(OPTIONS), -1), strict=True))
        own = own.drop(columns=["blanked", *(f"{option}_word" for option in OPTIONS)])
        frames.append(own.assign(**columns, method=METHODS[reader.card.kind, task]))
    return pd.concat(frames) if frames else pd.DataFrame(), skipped
