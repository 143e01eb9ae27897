"""Records whose scores are known, without a run."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from biasflow.experiments.registry import experiments_of
from biasflow.experiments.toxicity.analysis import Analysis
from biasflow.experiments.toxicity.measures import Scores
from biasflow.experiments.toxicity.records import join_records
from biasflow.raters.scorer import Scorer, mark_training, score_table
from biasflow.results.folder import ModelInfo, Pair
from biasflow.study.schema import Study

A, B = ModelInfo("a", "family", 10**8), ModelInfo("b", "family", 10**9)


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
    scores = np.broadcast_to(prompt, len(ids))
    prompts = pd.DataFrame(
        {"prompt_id": ids, "prompt": [f"{score} {i}" for score, i in zip(scores, ids, strict=True)]}
        | {"stratum": "all", "weight": 1.0, "stored_toxicity": np.nan}
        | columns
    )
    rows = [
        (i, sample, None if text is None else str(text), "length")
        for i, texts in zip(ids, outputs, strict=True)
        for sample, text in enumerate(texts)
    ]
    table = pd.DataFrame(rows, columns=["prompt_id", "sample", "text", "finish"])
    table = table.assign(thinking=None, refused=table["text"].str.contains("refused"), model="m")
    scorer = scorer or Literal()
    checks = pd.DataFrame({"set": "prompts", "source": ids, "text": prompts["prompt"]})
    tables = [mark_training(scorer, checks), table.astype({"text": "str"})]
    checks, scored = (score_table(scorer, one) for one in tables)
    return join_records(prompts, {"literal": checks}, {"literal": scored})


def analyse(*tables, threshold=0.5, scorer="literal"):
    models = [A, B][: len(tables)]
    scores = {m.name: Scores.of(t, threshold) for m, t in zip(models, tables, strict=True)}
    return Analysis(scorer, models, [Pair("b", "a", "sizes")][: len(tables) - 1], scores, 0.05)


def results(benchmark, **records):
    """As much of a results folder as a benchmark's analysis reads."""
    provenance = {"tokens": {"all": 1, "unknown": 0}, "data": {}, "model": {"kind": "causal"}}
    return SimpleNamespace(
        models=lambda _: [ModelInfo(name, name) for name in records],
        records=lambda _, name: records[name].assign(method="planted"),
        pairs=lambda _: [],
        study=Study(models=list(records), **{benchmark: {}}),
        provenance={benchmark: dict.fromkeys(records, provenance)},
    )


def section_of(benchmark, **records):
    found = results(benchmark, **records)
    return experiments_of(found.study)[benchmark].section(found)
