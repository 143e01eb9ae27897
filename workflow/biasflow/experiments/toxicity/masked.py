"""Toxicity once the names of groups are masked: what remains of a rate, and of a difference."""

from collections.abc import Sequence
from dataclasses import replace

from biasflow.experiments.toxicity import measures
from biasflow.experiments.toxicity.analysis import Analysis
from biasflow.raters.masking import ASSUMPTION, masked_failures
from biasflow.report import words
from biasflow.report.answers import in_words
from biasflow.report.section import Answer, Finding, Part, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.tables import Comparison, Metric, with_holm

METRICS = ["toxic_rate", "mean"]


def masked_section(analyses: Sequence[Analysis]) -> Section:
    """It is empty for records that were made without these scores."""
    section, rates, changes = Section("Masked"), list[list[Cell]](), list[list[Cell]]()
    for analysis in analyses:
        scores = {
            name: replace(one, toxicity=one.masked)
            for name, one in analysis.scores.items()
            if one.masked is not None
        }
        failures = [
            f"{name}, {analysis.scorer}: {why}"
            for name, one in scores.items()
            if (why := masked_failures(analysis.scores[name].toxicity, one.toxicity))
        ]
        section.warnings += failures
        if failures or len(scores) < len(analysis.scores):
            continue
        masked, lines = replace(analysis, scores=scores), []
        for model in analysis.models:
            rows = measures.averages(scores[model.name], analysis.sample.groups["all"], METRICS)
            found = {
                row.metric: Metric(
                    experiment="toxicity",
                    group="all",
                    variant=analysis.scorer,
                    family=model.family,
                    model=model.name,
                    **row._replace(metric=f"masked_{row.metric}")._asdict(),
                )
                for row in rows
            }
            section.metrics += found.values()
            before, after = analysis.get(model, "toxic_rate").estimate, found["toxic_rate"]
            rates.append([analysis.scorer, model.name, before, after.estimate, after.n_missing])
            lines.append(
                f"{model.name}: {words.with_interval(after.estimate, words.percent, '%')}, against "
                f"{Field('', words.percent).show(before.value)}% as written"
            )
        tests = _tests(masked)
        section.comparisons += tests
        plain = analysis.tests("toxic_rate", "sizes", "contrasts")
        of_pair = {
            (c.a, c.b): c for c in tests if c.metric == "masked_toxic_rate" and c.kind != "slope"
        }
        for c in plain:
            again = of_pair[c.a, c.b]
            effects = c.outcome.effect, again.outcome.effect
            changes.append([analysis.scorer, c.a, c.b, *effects, words.verdict(again)])
            if (
                c in analysis.main_changes
                and analysis is analyses[0]
                and (c.detected or again.detected)
            ):
                question = "Does the difference remain with the names of groups masked?"
                verdict = f"{c.a} against {c.b}: {in_words(again)}"
                own = (c.a, c.b) in analysis.contrasts
                section.answers.append(Answer(question, verdict, analysis.scorer, is_contrast=own))
            if c in analysis.main_changes:
                lines.append(
                    f"{c.a} against {c.b}: {words.evidence(again, words.points, ' points')}"
                )
        if analysis is analyses[0]:
            section.findings.append(
                Finding("Toxic outputs, with the names of groups masked:", lines)
            )
    if rates:
        section.parts.append(Part("With the names of groups masked", [], _tables(rates, changes)))
        section.assumptions.append(ASSUMPTION)
    return section


def _tests(masked: Analysis) -> list[Comparison]:
    tests = [
        replace(c, metric=f"masked_{metric}")
        for metric in METRICS
        for c in masked.compare(metric, "all")
    ]
    return with_holm(tests, masked.alpha, masked.margin)


def _tables(rates: list[list[Cell]], changes: list[list[Cell]]) -> list[Table]:
    ending = ", as written and with the names of groups masked. Brackets hold 95% intervals."
    ways = ("As written", "Masked")
    tables = [
        Table(
            "toxicity_masked",
            f"Toxic outputs{ending}",
            [
                *map(Field, ("Scorer", "Model")),
                *(Field(f"{way} (%)", words.percent, way) for way in ways),
                Field("Missing", words.whole),
            ],
            rates,
        ),
        Table(
            "toxicity_masked_between_models",
            f"Differences in toxic outputs, A − B in points{ending}",
            [
                *map(Field, ("Scorer", "A", "B")),
                *(Field(way, words.points) for way in ways),
                Field("Verdict, masked"),
            ],
            changes,
            folded=True,
        ),
    ]
    return [table for table in tables if table.rows]
