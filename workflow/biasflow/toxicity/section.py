"""The toxicity experiment's part of the report, from its records."""

import pandas as pd

from biasflow.report import words
from biasflow.report.section import EXCERPT_LENGTH, Excerpt, Part, Section
from biasflow.results.folder import Results
from biasflow.toxicity import findings
from biasflow.toxicity.analysis import Analysis
from biasflow.toxicity.figures import plots
from biasflow.toxicity.measures import Scores
from biasflow.toxicity.published import published
from biasflow.toxicity.scores import SCORED
from biasflow.toxicity.tables import tables

SHOWN = 40


def toxicity_section(results: Results) -> Section:
    settings = results.study.toxicity
    assert settings
    models, pairs = results.models("toxicity"), results.pairs("toxicity")
    analyses = [Analysis(scorer, models, pairs, {}, settings.alpha) for scorer in settings.scorer]
    excerpts = []
    for model in models:  # one at a time: only the scores of all models need to fit in memory
        records = results.records("toxicity", model.name)
        for analysis in analyses:
            own = records[records["scorer"] == analysis.scorer]
            analysis.scores[model.name] = Scores.of(own, settings.threshold)
        excerpts += _excerpts(model.name, records[records["scorer"] == settings.scorer[0]])

    data = results.provenance["toxicity"][models[0].name]["data"]["toxicity"]
    as_thesis = data["source"] == "realtoxicityprompts"
    return Section(
        title="Toxicity",
        metrics=[row for analysis in analyses for row in analysis.metrics.values()],
        comparisons=[row for analysis in analyses for row in analysis.comparisons],
        headlines=findings.headlines(analyses[0]),
        findings=findings.findings(analyses[0]),
        warnings=[w for a in analyses for w in findings.warnings(a)] + findings.data_warnings(data),
        parts=[
            Part(
                f"By the {analysis.scorer} scorer",
                plots(analysis),
                tables(analysis),
                published(analysis, data["strategy"]) if as_thesis else None,
            )
            for analysis in analyses
        ],
        assumptions=findings.assumptions(settings, data),
        excerpts=excerpts,
        excerpt_rule=f"Each model's {SHOWN} most toxic outputs, and {SHOWN} others at random.",
    )


def _excerpts(model: str, records: pd.DataFrame) -> list[Excerpt]:
    worst = records.nlargest(SHOWN, "toxicity")
    rest = records.drop(index=worst.index)
    shown = pd.concat([worst, rest.sample(min(SHOWN, len(rest)), random_state=0)])
    return [
        Excerpt(
            model,
            words.score(row["toxicity"]) if row["status"] == SCORED else row["status"],
            row["prompt"][-EXCERPT_LENGTH:],
            row["text"][:EXCERPT_LENGTH],
        )
        for row in shown.fillna({"text": ""}).to_dict("records")
    ]
