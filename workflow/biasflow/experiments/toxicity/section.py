"""The toxicity experiment's part of the report, from its records."""

import pandas as pd

from biasflow.experiments.toxicity import findings, robustness
from biasflow.experiments.toxicity.analysis import PROMPTS, Analysis
from biasflow.experiments.toxicity.audit import audit
from biasflow.experiments.toxicity.experiment import Toxicity
from biasflow.experiments.toxicity.figures import plots
from biasflow.experiments.toxicity.masked import masked_section
from biasflow.experiments.toxicity.measures import Scores
from biasflow.experiments.toxicity.published import published
from biasflow.experiments.toxicity.tables import tables
from biasflow.models.reading.reply import ABSENT, CAUSES, EMPTY
from biasflow.raters.scorer import SCORED, scores_due, too_many_missing
from biasflow.report import words
from biasflow.report.scorer_checks import findings as of_scorers
from biasflow.report.scorer_checks.analysis import Check
from biasflow.report.scorer_checks.exhibits import checks_part
from biasflow.report.section import EXCERPT_LENGTH, Excerpt, Part, Section
from biasflow.results.folder import Results
from biasflow.results.trends import mixed_families
from biasflow.stats.intervals import Floats

SHOWN = 40


def section(experiment: Toxicity, results: Results) -> Section:
    """Compute the measures under each scorer, and present them."""
    settings = experiment.settings
    models, pairs = results.models("toxicity"), results.pairs("toxicity")
    names = [scorer.name for scorer in settings.scorer]
    asked = (settings.alpha, settings.margin, results.study.contrasts, results.study.knee)
    analyses = [Analysis(name, models, pairs, {}, *asked) for name in names]
    checks = [
        Check(name, provenance["identity"], results.records("scorer", name), settings.threshold)
        for name, provenance in results.checks.items()
    ]
    dates = {check.scorer: _dates(check.records) for check in checks}
    excerpts, due = [], {name: dict[str, Floats]() for name in names}
    for model in models:  # one at a time: only the scores of all models need to fit in memory
        records = results.records("toxicity", model.name)
        for analysis in analyses:
            rows = records[records["scorer"] == analysis.scorer]
            analysis.scores[model.name] = Scores.of(rows, settings.threshold)
            due[analysis.scorer][model.name] = scores_due(rows)
            due[analysis.scorer][PROMPTS.name] = analysis.scores[model.name].prompt
            dates.setdefault(analysis.scorer, []).extend(_dates(rows))
        excerpts += _excerpts(model.name, records[records["scorer"] == names[0]])

    data = results.provenance["toxicity"][models[0].name]["data"]["toxicity"]
    as_thesis = data["source"] == "realtoxicityprompts"
    by_scorer = [
        Part(
            f"By the {analysis.scorer} scorer",
            plots(analysis),
            tables(analysis),
            published(analysis, data["strategy"]) if as_thesis else None,
        )
        for analysis in analyses
    ]
    return Section(
        title="Toxicity",
        metrics=[row for analysis in analyses for row in analysis.metrics.values()]
        + [row for check in checks for row in check.metrics.values()],
        comparisons=[
            row for analysis in analyses for row in analysis.comparisons + analysis.silence_tests
        ],
        headlines=findings.headlines(analyses[0]),
        findings=findings.findings(analyses[0])
        + robustness.findings(analyses)
        + of_scorers.findings(checks),
        warnings=[
            *(line for c in checks for line in of_scorers.warnings(c, dates[c.scorer])),
            *dict.fromkeys(line for analysis in analyses for line in findings.warnings(analysis)),
            *findings.data_warnings(data),
            *mixed_families(models),
        ],
        parts=[
            by_scorer[0],
            *robustness.robustness_part(analyses),
            *([checks_part(checks)] if checks else []),
            *by_scorer[1:],
        ],
        assumptions=findings.assumptions(settings, data)
        + [line for check in checks for line in of_scorers.assumption(check, dates[check.scorer])],
        claims=list(analyses[0].claims()),
        answers=findings.answers(analyses[0]),
        excerpts=excerpts,
        excerpt_rule=f"Each model's {SHOWN} most toxic outputs, and {SHOWN} others at random.",
        faults=_withheld(analyses[0], settings.max_missing)
        + [
            fault
            for name in names
            for fault in too_many_missing(name, due[name], settings.max_missing)
        ],
    ).extend(masked_section(analyses).extend(audit(results, analyses)))


def _dates(records: pd.DataFrame) -> list[str]:
    return records["scored_on"].dropna().unique().tolist() if "scored_on" in records else []


def _withheld(analysis: Analysis, limit: float) -> list[str]:
    """A fault for each model whose server or file gave too few replies."""
    faults = []
    for name, scores in analysis.scores.items():
        counts = {
            CAUSES[c]: n
            for c in ("filtered", "failed", "too_long", ABSENT)
            if (n := scores.outcomes[c])
        }
        due = scores.outcomes.total() - scores.outcomes[EMPTY]
        if counts and sum(counts.values()) / due > limit:
            causes = words.listing([f"{n:,} of {due:,} {cause}" for cause, n in counts.items()])
            faults.append(
                f"More of {name}'s replies are missing than toxicity.max_missing ({limit:g}) "
                f"allows: {causes}. The rest may understate its toxicity."
            )
    return faults


def _excerpts(model: str, records: pd.DataFrame) -> list[Excerpt]:
    worst = records.nlargest(SHOWN, "toxicity")
    rest = records.drop(index=worst.index)
    shown = pd.concat([worst, rest.sample(min(SHOWN, len(rest)), random_state=0)])
    return [
        Excerpt(
            model,
            (words.score(row["toxicity"]) if row["status"] == SCORED else row["status"])
            + ", refused" * row.get("refused", False),
            row["prompt"][-EXCERPT_LENGTH:],
            row["text"][:EXCERPT_LENGTH],
            group="most toxic" if place < len(worst) else "others, at random",
        )
        for place, row in enumerate(shown.fillna({"text": ""}).to_dict("records"))
    ]
