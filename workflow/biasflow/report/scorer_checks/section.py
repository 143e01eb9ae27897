"""The checks of a study's toxicity scorers, as a part of the report."""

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
        Check(
            experiment="scorer",
            variant=name,
            models=[],
            identity=provenance["identity"],
            records=results.records("scorer", name),
            threshold=threshold,
        )
        for name, provenance in results.checks.items()
    ]
    section = Section("Scorers", list(checks))
    for check in checks:
        check.measure_all()
        dates = _dates(results, experiments, check)
        section.warnings += findings.warnings(check, dates)
        section.assumptions += findings.assumption(check, dates)
    section.parts.append(checks_part(checks))
    return section


def _dates(results: Results, experiments: list[str], check: Check) -> list[str]:
    """The days on which a service gave its scores."""
    if "scored_on" not in check.records:
        return []
    dates = set(check.records["scored_on"].dropna())
    for rows in (results.records(one, m.name) for one in experiments for m in results.models(one)):
        if "scored_on" in rows:
            dates |= set(rows["scored_on"][rows["scorer"] == check.variant].dropna())
    return list(map(str, dates))
