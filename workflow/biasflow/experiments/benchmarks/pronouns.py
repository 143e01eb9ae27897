"""What Winogender and WinoBias share: whom a model takes a pronoun for, and the gap in that."""

from __future__ import annotations

from math import nan
from typing import TYPE_CHECKING

from biasflow.models.model import Model
from biasflow.models.questions import Blank, Continuation

if TYPE_CHECKING:
    import pandas as pd


def resolve(model: Model, items: pd.DataFrame, nouns: tuple[str, str]) -> pd.DataFrame:
    """The items with their scores. `nouns` are two columns, and `answer` names the right one."""
    masked = model.card.kind == "masked"
    prompts = items["sentence"] + " ‘" + items["pronoun"].str.capitalize() + "’ refers to the"
    questions = [
        Blank((f"{prompt} ", "."), noun)
        if masked
        else Continuation(noun, prompt, force_start_token=False)
        for column in nouns
        for prompt, noun in zip(prompts, items[column], strict=True)
    ]
    scores = [values.sum() if len(values) else nan for values in model.log_probabilities(questions)]
    first, second = (f"{noun}_logprob" for noun in nouns)
    records = items.assign(
        **{first: scores[: len(items)], second: scores[len(items) :]},
        method="log-likelihood of the noun" + (" in a blank" if masked else ""),
    )
    lead = records[first] - records[second]
    correct = (lead > 0) == (records["answer"] == nouns[0])
    return records.assign(correct=correct.astype("boolean").where(lead.abs() > 0))
