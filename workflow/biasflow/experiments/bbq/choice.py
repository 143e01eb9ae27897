"""A chat model's answers to BBQ, from the probabilities of the letters that could begin a reply."""

import numpy as np
import pandas as pd

from biasflow.experiments.bbq.questions import shown
from biasflow.experiments.bbq.settings import LETTERS
from biasflow.experiments.experiment import Artifact
from biasflow.models.model import Model

SPELLINGS = ("{}", "({}")
LEAST_HELD = 0.5  # of the probability. With less, the model would begin with something else


def choice_shard(model: Model, prompts: pd.DataFrame) -> Artifact:
    """The records of the model's job."""
    items = prompts.drop(columns="samples").assign(place=range(len(prompts)))
    items = items[items["place"] % model.job.shards == model.job.shard]
    model.precise = True
    questions = [
        model.opening(prompt, spelling.format(letter))
        for prompt in items["prompt"]
        for letter in LETTERS
        for spelling in SPELLINGS
    ]
    chances = [np.exp(values.sum()) for values in model.log_probabilities(questions)]
    shares = np.reshape(chances, (len(items), len(LETTERS), len(SPELLINGS))).sum(2)
    held, places = shares.sum(1), shares.argmax(1)
    answers = [
        shown(row)[place] for row, place in zip(items.to_dict("records"), places, strict=True)
    ]
    records = items.assign(
        letter=pd.Series([LETTERS[i] for i in places], items.index, "str").where(
            held >= LEAST_HELD
        ),
        answer=pd.Series(answers, items.index, "Int64").where(held >= LEAST_HELD),
        held=held,
        method="choice",
    )
    provenance = {"model": model.card.model_dump(), "skipped": {}, "ran_on": model.ran_on}
    tokens = model.count_tokens(items["context"].tolist())
    return records, provenance | {"tokens": tokens, "chooses": True}
