"""A model's score for each of an item's three sentences."""

import numpy as np
import pandas as pd
from scipy.special import expit

from biasflow.benchmarks.stereoset.items import OPTIONS, around_blanks, filling
from biasflow.models.passes import Pass
from biasflow.models.reader import NoHeadError, Reader

METHODS = {
    ("masked", "intrasentence"): "mean probability of the blank's pieces",
    ("masked", "intersentence"): "probability by the next-sentence head",
    ("causal", "intrasentence"): "mean log-probability of the sentence's tokens",
    ("causal", "intersentence"): "mean log-probability of the second sentence's tokens",
}


def _question(reader: Reader, task: str, context: str, sentence: str) -> list[Pass]:
    questions, within = reader.questions, task == "intrasentence"
    if reader.card.kind == "causal":
        return questions.continuation(sentence, "" if within else context)
    if within:
        return questions.blank(around_blanks(context), filling(context, sentence) or "")
    return questions.sequel(context, sentence)


def score_contexts(reader: Reader, items: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    masked, frames, skipped = reader.card.kind == "masked", [], {}
    for task in items["task"].unique():
        own = items[items["task"] == task]
        head = "next_sentence" if masked and task == "intersentence" else "lm"
        questions = [
            _question(reader, task, context, sentence)
            for option in OPTIONS
            for context, sentence in zip(own["context"], own[f"{option}_text"], strict=True)
        ]
        try:
            answers = reader.ask(head, questions)
        except NoHeadError as error:
            skipped[f"{task} task"] = str(error)
            continue
        if masked:
            answers = [(np.exp if head == "lm" else expit)(values) for values in answers]
        scores = np.array([values.mean() if len(values) else np.nan for values in answers])
        columns = dict(zip(OPTIONS, scores.reshape(len(OPTIONS), -1), strict=True))
        frames.append(own.assign(**columns, method=METHODS[reader.card.kind, task]))
    return pd.concat(frames) if frames else pd.DataFrame(), skipped
