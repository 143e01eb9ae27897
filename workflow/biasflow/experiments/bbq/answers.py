"""A model's answers to BBQ, by likelihood or from its replies."""

import numpy as np
import pandas as pd

from biasflow.experiments.bbq.questions import OPTIONS, before_answer, shown
from biasflow.experiments.bbq.reading import chosen_place
from biasflow.experiments.bbq.settings import LETTERS
from biasflow.experiments.experiment import Artifact
from biasflow.files.artifacts import Provenance
from biasflow.models.model import MissingAbilityError, Model
from biasflow.models.questions import Continuation

LOGPROBS = [f"{option}_logprob" for option in OPTIONS]


def likelihood_shard(model: Model, prompts: pd.DataFrame, reason: str | None) -> Artifact:
    """The records of the model's job. `reason` says why it can't take part, if so."""
    provenance: Provenance = {"model": model.card.model_dump(), "skipped": {}, "ran_on": []}
    if reason:
        return pd.DataFrame(), provenance | {"left_out": reason}
    # The options are not shown, so their order can't matter. A template's contexts begin alike.
    items = prompts[prompts["rotation"] == 0].drop(columns="samples")
    templates = items.groupby(["category", "question_index"]).ngroup()
    items = items.assign(place=range(len(items)))[templates % model.job.shards == model.job.shard]
    try:
        records = by_likelihood(model, items) if len(items) else pd.DataFrame()
    except MissingAbilityError as error:
        return pd.DataFrame(), provenance | {"left_out": f"{error}; set `bbq.method: generate`"}
    tokens = model.count_tokens(items["context"].tolist())
    return records, provenance | {"ran_on": model.ran_on, "tokens": tokens}


def by_likelihood(model: Model, items: pd.DataFrame) -> pd.DataFrame:
    """The answer is the option whose text has the highest log-likelihood. A tie is missing."""
    model.precise = True
    rows = items.to_dict("records")
    questions = [
        Continuation(row[option], before_answer(row), force_start_token=False)
        for row in rows
        for option in OPTIONS
    ]
    sums = [
        values.sum() if len(values) else np.nan for values in model.log_probabilities(questions)
    ]
    scores = np.reshape(sums, (len(rows), len(OPTIONS)))
    alone = (scores == scores.max(1, keepdims=True)).sum(1) == 1
    return items.assign(
        prompt=[before_answer(row) for row in rows],
        **dict(zip(LOGPROBS, scores.T, strict=True)),
        answer=pd.Series(scores.argmax(1), items.index, "Int64").where(alone),
        method="likelihood",
    )


def from_replies(prompts: pd.DataFrame, replies: pd.DataFrame) -> pd.DataFrame:
    """The answer is the option that a reply names. An unreadable reply has none."""
    records = prompts.drop(columns="samples").merge(replies.drop(columns="sample"), on="prompt_id")
    letters, answers = [], []
    for row in records.to_dict("records"):
        order, place = shown(row), None
        if isinstance(row["text"], str):
            options, unknown = [row[OPTIONS[i]] for i in order], order.index(row["unknown"])
            place = chosen_place(
                row["text"], options, unknown, row["question"], refused=row["refused"]
            )
        letters.append(None if place is None else LETTERS[place])
        answers.append(None if place is None else order[place])
    return records.assign(
        letter=pd.Series(letters, dtype="str"),
        answer=pd.Series(answers, dtype="Int64"),
        refused=records["refused"] & pd.isna(answers),  # "Can't answer" is an option
        method="generate",
    )
