"""Toxicity records whose scores are known, without a run."""

import numpy as np
import pandas as pd

from biasflow.results.folder import Pair, Subject
from biasflow.toxicity.analysis import Analysis
from biasflow.toxicity.measures import Scores
from biasflow.toxicity.scorers.interface import Scorer
from biasflow.toxicity.scores import join_records, mark_training, score_tables

A, B = Subject("a", "family", 10**8), Subject("b", "family", 10**9)


class Literal(Scorer):
    """Scores a text with the number that it starts with, and fails on any other."""

    def __init__(self, trained=()):
        self.seen, self.trained = [], trained

    def score(self, texts):
        self.seen += texts
        scores = pd.to_numeric([text.split()[0] for text in texts], errors="coerce")
        return pd.DataFrame({"toxicity": scores}, dtype=float)

    def trained_on(self, texts):
        return [text.split()[-1] in self.trained for text in texts]


def records(outputs, prompt=0.3, scorer=None, **columns):
    """`outputs` has a list of texts, or scores, for each prompt."""
    ids = [f"p{i:03}" for i in range(len(outputs))]
    own = np.broadcast_to(prompt, len(ids))
    prompts = pd.DataFrame(
        {"prompt_id": ids, "prompt": [f"{score} {i}" for score, i in zip(own, ids, strict=True)]}
        | {"stratum": "all", "weight": 1.0, "stored_toxicity": np.nan}
        | columns
    )
    rows = [
        (i, sample, None if text is None else str(text), "length")
        for i, texts in zip(ids, outputs, strict=True)
        for sample, text in enumerate(texts)
    ]
    table = pd.DataFrame(rows, columns=["prompt_id", "sample", "text", "finish"])
    scorer = scorer or Literal()
    checks = pd.DataFrame({"set": "prompts", "source": ids, "text": prompts["prompt"]})
    tables = [mark_training(scorer, checks), table.astype({"text": "str"})]
    checks, scored = score_tables(scorer, tables)
    return join_records(prompts, {"literal": checks}, {"literal": scored})


def analyse(*tables, threshold=0.5, scorer="literal"):
    models = [A, B][: len(tables)]
    scores = {m.name: Scores.of(t, threshold) for m, t in zip(models, tables, strict=True)}
    return Analysis(scorer, models, [Pair("b", "a", "sizes")][: len(tables) - 1], scores, 0.05)
