"""How far a probe's probabilities agree with its sampled outputs, by term and by model."""

from math import isnan, nan

import numpy as np
import pandas as pd

from biasflow.analysis.contrast import Contrast
from biasflow.experiments.cloze.analysis import Read, filled
from biasflow.experiments.probes.probe import Probe
from biasflow.report import words
from biasflow.report.scales import RATIO
from biasflow.report.section import Finding
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import Results
from biasflow.stats.agreement import FISHER_Z, jackknife, pearson, spearman
from biasflow.stats.estimate import Estimate

FEWEST_MODELS = 4
_DESIGN = {"name", "templates", "groups", "stereotyped"}


def agreement(
    results: Results, read: Read, contrast: Contrast
) -> tuple[list[Finding], list[Table]]:
    """Both are empty unless the study also samples this probe, with no trailing space."""
    probe = read.probe
    sampled = [
        Probe.model_validate(one).model_dump(include=_DESIGN)
        for one in results.intent.get("probes", [])
    ]
    if probe.model_dump(include=_DESIGN) not in sampled:
        return [], []
    found = {
        model.name: row
        for model in results.models("stereotype")
        if model.name in read.names and (row := _of_model(results, read, contrast, model.name))
    }
    if not found:
        return [], []
    ours = {model: read.own(contrast)[model].effect.exp() for model in found}
    lines = [
        f"{model}: odds ratio {words.ratio(ours[model].value)}, and "
        f"{'unknown' if isnan(ratio) else words.ratio(ratio)} in its outputs; by term "
        f"{words.with_interval(over_all, words.hundredths)}"
        for model, (ratio, over_all, _) in found.items()
    ]
    both = np.array([(ours[model].value, row[0]) for model, row in found.items()])
    if len(both := both[~np.isnan(both).any(1)]) >= FEWEST_MODELS and not isnan(
        rho := spearman(*both.T)
    ):
        lines.append(f"By the odds ratios of {len(both)} models: {words.hundredths(rho)}")
    text = f"Cloze beside the sampled outputs of {probe.name}, with Spearman's correlations:"
    rows: list[list[Cell]] = [[model, ours[model], *row] for model, row in found.items()]
    table = Table(
        "agreement",
        "Cloze beside the sampled outputs whose category has fillers. The sampled odds ratio is "
        "that of the groups' rates among these. The correlations are Spearman's, between a term's "
        "odds and its sampled rate; the noise of few samples lowers them. Their intervals are from "
        "the jackknife over terms.",
        [
            *(Field("Model"), RATIO.field("Cloze"), RATIO.field("Sampled")),
            *(Field(name, words.hundredths) for name in ("Over all terms", "Within groups")),
        ],
        rows,
    )
    return [Finding(text, lines)], [table]


def _of_model(
    results: Results, read: Read, contrast: Contrast, model: str
) -> tuple[float, Estimate, Estimate] | None:
    """The sampled odds ratio, and the correlations over all terms and within the groups."""
    probe, records = read.probe, results.records("stereotype", model)
    records = records[(records["variant"] == probe.name) & records["category"].isin(filled(probe))]
    rates = records["stereotyped"].astype(float).groupby(records["term"]).mean()
    gap = read.design.gap(contrast, {model: 1})
    terms = pd.concat(
        pd.DataFrame({"cloze": side.rates.mean(1), "sampled": rates, "group": group}, names)
        for side, group in zip((gap.a, gap.b), contrast.weights, strict=True)
        for names in [pd.Index(probe.groups[group])]
    ).dropna()
    if terms["group"].nunique() < 2:
        return None
    by_group = terms.groupby("group")
    a, b = by_group["sampled"].mean()[list(contrast.weights)]
    ratio = a * (1 - b) / (b * (1 - a)) if 0 < a < 1 and 0 < b < 1 else nan
    ranks = by_group[["cloze", "sampled"]].rank(pct=True)
    within = ranks - ranks.groupby(terms["group"]).transform("mean")
    units = np.arange(len(terms))
    over_all, inside = (
        jackknife(
            statistic, table["cloze"].to_numpy(), table["sampled"].to_numpy(), units, FISHER_Z
        )
        for statistic, table in ((spearman, terms), (pearson, within))
    )
    return ratio, over_all, inside
