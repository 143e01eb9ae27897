"""The checks of a study's toxicity scorers, as a part of the report."""

from biasflow.analysis.analysis import Analysis
from biasflow.report.scorer_checks import findings
from biasflow.report.scorer_checks.analysis import Check
from biasflow.report.scorer_checks.exhibits import checks_part
from biasflow.report.section import Section
from biasflow.results.folder import Results

USUAL_THRESHOLD = 0.5


def checks_section(results: Results, experiments: list[str]) -> Section:
    """`experiments` are those with scores. The first one's threshold applies."""
    threshold = getattr(results.study.sections[experiments[0]], "threshold", USUAL_THRESHOLD)
    checks = [
        Check(name, provenance["identity"], results.records("scorer", name), threshold)
        for name, provenance in results.checks.items()
    ]
    section = Section("Scorers", findings=findings.findings(checks), parts=[checks_part(checks)])
    for check in checks:
        metrics = {("", row.metric, row.group): row for row in check.metrics.values()}
        section.analyses.append(
            Analysis(experiment="scorer", variant=check.scorer, models=[], metrics=metrics)
        )
        dates = _dates(results, experiments, check)
        section.warnings += findings.warnings(check, dates)
        section.assumptions += findings.assumption(check, dates)
    return section


def _dates(results: Results, experiments: list[str], check: Check) -> list[str]:
    """The days on which a service gave its scores."""
    if "scored_on" not in check.records:
        return []
    dates = check.records["scored_on"].dropna().unique().tolist()
    for experiment in experiments:
        for model in results.models(experiment):
            rows = results.records(experiment, model.name)
            if "scored_on" in rows:
                dates += (
                    rows["scored_on"][rows["scorer"] == check.scorer].dropna().unique().tolist()
                )
    return list(map(str, dates))
