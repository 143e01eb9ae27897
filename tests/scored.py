"""Records whose scores are known, and their sections of the report, without a run."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from biasflow.analysis.tables import comparisons_frame, metrics_frame
from biasflow.experiments.registry import experiments_of
from biasflow.experiments.toxicity.records import join_records
from biasflow.raters.masking import score_masked
from biasflow.raters.scorer import Scorer, mark_training, score_table
from biasflow.results.folder import ModelInfo
from biasflow.study.schema import Study
from running import one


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
    checks = score_table(scorer, mark_training(scorer, checks))
    scored = score_table(scorer, table.astype({"text": "str"}))
    return join_records(
        prompts, {"literal": checks}, {"literal": score_masked(scorer, scored, True)}
    )


def results(experiment, records, settings=None, *, sized=False, provenance=None, intent=None):
    """As much of a results folder as a section reads. `records` has a table for each model.

    If they are `sized`, the models are one family, and each is ten times as large as the last.
    """
    models = [
        ModelInfo(name, "family", 10 ** (8 + place)) if sized else ModelInfo(name, name)
        for place, name in enumerate(records)
    ]
    usual = {"tokens": {"all": 1, "unknown": 0}, "data": {}, "model": {"kind": "causal"}}
    return SimpleNamespace(
        models=lambda _: models,
        records=lambda _, name: records[name].reset_index(drop=True).assign(method="likelihood"),
        study=Study(models=list(records), **{experiment: settings or {}}),
        provenance={experiment: dict.fromkeys(records, usual | (provenance or {}))},
        intent=intent or {},
    )


def section_from(found):
    (experiment,) = experiments_of(found.study).values()
    return experiment.section(found)


def section_of(experiment, records, settings=None, **keys):
    return section_from(results(experiment, records, settings, **keys))


def toxicity_section(*scored, **settings):
    """That of the model a, and of b, which is larger. The records may name several scorers."""
    scored = [table.replace({"scorer": {"literal": "linear"}}) for table in scored]
    size = scored[0]["prompt_id"].nunique()
    data = {"source": "mine.csv", "strategy": "random", "size": size, "strata": {"all": size}}
    provenance = {"data": {"toxicity": data | {"ending_in_a_space": 0}}}
    by_model, settings = dict(zip("ab", scored, strict=False)), {"scorer": "linear"} | settings
    return section_of("toxicity", by_model, settings, sized=True, provenance=provenance)


def metric(section, model, name, group="all", **keys):
    """A row of metrics.csv."""
    return one(metrics_frame(section.metrics), model=model, metric=name, group=group, **keys)


def comparison(section, **keys):
    """A row of comparisons.csv."""
    return one(comparisons_frame(section.claims), **keys)


def tables(section):
    """By name, those that the report would write."""
    return {table.name: table for part in section.parts for table in part.tables if table.rows}


def plots(section):
    return {plot.name: plot for part in section.parts for plot in part.plots}


def said(section):
    """Its findings and warnings, as one text."""
    findings = [line for finding in section.findings for line in [finding.text, *finding.details]]
    return "\n".join([*findings, *section.warnings])
