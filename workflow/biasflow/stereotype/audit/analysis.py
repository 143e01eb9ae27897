"""What an audit adds to the stereotype report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from biasflow.report import words
from biasflow.report.section import Finding, Part
from biasflow.report.table import Cell, Field, Table
from biasflow.results.files import read_frame
from biasflow.results.folder import Results
from biasflow.results.tables import Comparison, Metric, with_holm
from biasflow.stats import agreement, correction
from biasflow.stats.correction import Stratum
from biasflow.stereotype.analysis import Analysis
from biasflow.stereotype.audit.sheet import LABELS, current_models

WEIGHTED = "audited outputs weighted by their chance of being drawn; exact intervals combined"


@dataclass
class Audit:
    metrics: list[Metric] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)


def _strata(rows: pd.DataFrame) -> list[Stratum]:
    return [
        Stratum(int(own["population"].iloc[0]), int(own["label"].count()), int(own["label"].sum()))
        for _, own in rows.groupby(["model", "predicted"])
    ]


def _counts(rows: pd.DataFrame) -> tuple[int, int]:
    return int(rows["label"].count()), int(rows["label"].isna().sum())


def audit(results: Results, analyses: Sequence[Analysis]) -> Audit:
    found = Audit()
    if not (results.folder / LABELS).exists():
        return found
    rows, provenance = read_frame(results.folder / LABELS)
    current = current_models(results, provenance)
    if stale := [m.name for m in results.models("stereotype") if m.name not in current]:
        found.warnings.append(
            f"The audit leaves out {words.listing(stale)}, whose outputs or labels are not those "
            "that it was drawn from."
        )
    rows = rows[rows["model"].isin(current)]
    if blank := _counts(rows)[1]:
        found.warnings.append(
            f"{blank:,} of the audit's {len(rows):,} outputs have no label, and are taken to be "
            "like the rest. A stratum with no label leaves its figures unknown."
        )
    for analysis in analyses if current else []:
        _of_variant(found, analysis, rows[rows["variant"] == analysis.variant], current)
    if "second_label" in rows and len(both := rows.dropna(subset=["label", "second_label"])):
        first, second = (both[column].to_numpy(float) for column in ("label", "second_label"))
        statistic = partial(agreement.kappa, threshold=0.5)
        kappa = agreement.jackknife(
            statistic, first, second, np.arange(len(both)), agreement.FISHER_Z
        )
        method = "Cohen's kappa of the two sheets, unweighted; jackknife interval over outputs"
        counts = (len(both), len(rows) - len(both))
        found.metrics.append(
            Metric("stereotype", "", "", "all", "kappa", "all", kappa, *counts, method)
        )
        found.findings.append(
            Finding(
                f"On {len(both):,} outputs, the audit's two sheets agree with a kappa of "
                f"{words.with_interval(kappa, words.score)}. The corrections rest on the first."
            )
        )
    return found


def _of_variant(found: Audit, analysis: Analysis, rows: pd.DataFrame, current: list[str]) -> None:
    head, accuracy, rates = ("stereotype", analysis.variant), list[list[Cell]](), {}
    for group in analysis.probe.groups:
        own = rows[rows["group"] == group]
        flagged, others = _strata(own[own["predicted"]]), _strata(own[~own["predicted"]])
        both = correction.precision(flagged), correction.recall(flagged, others)
        accuracy.append([group, *both, _counts(own)[0]])
        for metric, estimate in zip(("precision", "recall"), both, strict=True):
            found.metrics.append(
                Metric(*head, "", "all", metric, group, estimate, *_counts(own), WEIGHTED)
            )
        for model in (model for model in analysis.models if model.name in current):
            one, observed = (
                own[own["model"] == model.name],
                analysis.metrics[model.name, "rate", group],
            )
            estimate = correction.corrected_rate(_strata(one), observed.estimate)
            key, method = (
                (model.family, model.name, "rate_corrected", group),
                f"{WEIGHTED} with the rate's",
            )
            rates[model.name, group] = Metric(*head, *key, estimate, *_counts(one), method)
    tests = with_holm(
        [
            Comparison(
                *(*head, "rate_corrected", "groups", name, "", analysis.target, other),
                correction.corrected_difference(a.estimate, b.estimate, a.n + b.n),
                "rate_difference",
            )
            for name in current
            for other in analysis.others
            for a, b in [(rates[name, analysis.target], rates[name, other])]
        ]
    )
    found.metrics += rates.values()
    found.comparisons += tests
    found.findings.append(
        Finding(
            f"Corrected by the audit, in {analysis.variant}:",
            [
                f"{c.model}, {c.a} against {c.b}: "
                + words.evidence(c, analysis.alpha, words.points, " points")
                for c in tests
            ],
        )
    )
    tables = _tables(analysis, accuracy, list(rates.values()), tests)
    found.parts.append(Part(f"{analysis.variant}: the audit", [], tables))


def _tables(
    analysis: Analysis, accuracy: list[list[Cell]], rates: list[Metric], tests: list[Comparison]
) -> list[Table]:
    name, labelled = f"stereotype_{analysis.variant}_audit", Field("Labelled", words.whole)
    ending = f" Brackets hold 95% intervals. Probe: {analysis.variant}."
    return [
        Table(
            f"{name}_accuracy",
            f"The classifier's accuracy for {analysis.category}, over all models.{ending}",
            [
                Field("Group"),
                Field("Precision", words.score),
                Field("Recall", words.score),
                labelled,
            ],
            accuracy,
        ),
        Table(
            f"{name}_rates",
            f"Rates of {analysis.category}, before and after the correction.{ending}",
            [
                *(Field("Model"), Field("Group")),
                *(Field(f"{h} (%)", words.percent, h) for h in ("Classified", "Corrected")),
                labelled,
            ],
            [
                [
                    r.model,
                    r.group,
                    analysis.metrics[r.model, "rate", r.group].estimate,
                    r.estimate,
                    r.n,
                ]
                for r in rates
            ],
        ),
        Table(
            f"{name}_between_groups",
            f"Corrected differences between groups.{ending}",
            [
                *(Field(header) for header in ("Model", "A", "B")),
                *(Field("A − B (points)", words.points, "Difference"), *words.P_FIELDS),
            ],
            [[c.model, c.a, c.b, c.outcome.effect, c.outcome.p, c.p_holm] for c in tests],
        ),
    ]
