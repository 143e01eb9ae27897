"""The stereotype experiment's part of the report, from its records."""

import pandas as pd

from biasflow.core.paths import built_in
from biasflow.experiments.stereotype import findings
from biasflow.experiments.stereotype.analysis import Analysis, Tally
from biasflow.experiments.stereotype.audit.analysis import audit
from biasflow.experiments.stereotype.figures import plots
from biasflow.experiments.stereotype.probe import Probe, variants
from biasflow.experiments.stereotype.settings import StereotypeSettings
from biasflow.experiments.stereotype.tables import published, tables
from biasflow.report.section import EXCERPT_LENGTH, Excerpt, Part, Section
from biasflow.results.folder import Results

SHOWN = 12


def stereotype_section(results: Results, settings: StereotypeSettings) -> Section:
    """Count each probe's categories, test them, and present them."""
    probes = [Probe.model_validate(probe) for probe in results.intent["probes"]]
    models, pairs = results.models("stereotype"), results.pairs("stereotype")
    analyses = [
        Analysis(variant, probe, models, pairs, {}, settings.alpha)
        for probe in probes
        for variant in variants(probe, settings.trailing_space)
    ]
    excerpts = []
    for model in models:
        records = results.records("stereotype", model.name)
        for analysis in analyses:
            for group, terms in analysis.probe.groups.items():
                rows = records[
                    (records["variant"] == analysis.variant) & (records["group"] == group)
                ]
                tally = Tally.of(rows, terms, analysis.probe.samples_per_term)
                analysis.tallies[model.name, group] = tally
                excerpts += _excerpts(model.name, rows)

    # A user's file with the name of a shipped probe is not the thesis's probe.
    shipped = set(settings.probes) & set(built_in("probes"))
    arrests = any(p.name in shipped and p.stereotyped.category == "terrorism" for p in probes)
    audited = audit(results, analyses)
    return Section(
        title="Stereotype",
        metrics=[row for analysis in analyses for row in analysis.metrics.values()],
        comparisons=[row for analysis in analyses for row in analysis.comparisons],
        headlines=[line for analysis in analyses for line in findings.headlines(analysis)],
        findings=[finding for analysis in analyses for finding in findings.findings(analysis)],
        warnings=findings.warnings(
            analyses,
            measured_lexicon=arrests and settings.classifier == "lexicon" and not audited.parts,
        ),
        parts=[
            Part(a.variant, plots(a), tables(a), published(a) if a.probe.name in shipped else None)
            for a in analyses
        ],
        assumptions=findings.assumptions(settings, probes),
        excerpts=excerpts,
        excerpt_rule=(
            f"For each model, probe and group: up to {SHOWN} stereotyped outputs and {SHOWN} "
            "others, at random. The words that decided the category are marked."
        ),
    ).extend(audited)


def _excerpts(model: str, records: pd.DataFrame) -> list[Excerpt]:
    shuffled = records.sample(frac=1, random_state=0)
    stereotyped = shuffled["stereotyped"].fillna(False).astype(bool)
    shown = pd.concat([shuffled[stereotyped].head(SHOWN), shuffled[~stereotyped].head(SHOWN)])
    return [
        Excerpt(
            model,
            row["category"],
            row["prompt"],
            row["text"][:EXCERPT_LENGTH],
            (row["matched_at"], row["matched_at"] + len(row["matched"]))
            if row["matched"]
            else None,
        )
        for row in shown.fillna({"text": "", "matched": ""}).to_dict("records")
    ]
